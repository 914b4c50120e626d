//! Builds and checks a corpus of generated rows, a third of which are variants of one template,
//! to show how time and memory grow. A row has about 600 characters.
//!
//! ```text
//! cargo run --release -p phishcheck-corpus --example scale -- 240000
//! ```

use std::{env, error::Error, io::Write};

use phishcheck_corpus::{CorpusConfig, build};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const WORDS: u64 = 100;
const FILE_ROWS: u64 = 1_000;
const SOURCES: &str = "
    three_way = { legitimate = 2000, spam = 700 }
    source = [
      { name = 'held', label = 'by-file', holdout = 'binary' },
      { name = 'mail', label = 'by-file' },
      { name = 'text', label = 'unlabelled' },
    ]";

fn main() -> Result<(), Box<dyn Error>> {
    let rows: u64 = env::args().nth(1).ok_or("usage: scale ROWS")?.parse()?;
    if rows < 6 * FILE_ROWS {
        return Err(
            format!("give at least {} rows, so that every source has some", 6 * FILE_ROWS).into()
        );
    }
    let directory = tempfile::tempdir()?;
    let data = directory.path();
    for file in 0..rows / FILE_ROWS {
        let location = ["held/ham", "text/all", "mail/ham", "mail/ham", "mail/spam", "mail/spam"];
        let path = data.join(format!("{}/{file}.csv", location[file as usize % location.len()]));
        let is_template = file % 6 >= 4;
        phishcheck_store::write_with(&path, |out| {
            writeln!(out, "subject,body")?;
            for row in (1..=FILE_ROWS).map(|row| file * FILE_ROWS + row) {
                write!(out, "Mail {row},")?;
                for word in 0..WORDS {
                    // A variant has two words of its own.
                    let is_own = !is_template || word == row % WORDS || word == row / 7 % WORDS;
                    let hash = xxh3_64_with_seed(&word.to_le_bytes(), if is_own { row } else { 0 });
                    out.write_all(&hash.to_le_bytes().map(|byte| b'a' + byte % 26)[..5])?;
                    out.write_all(b" ")?;
                }
                writeln!(out)?;
            }
            Ok(())
        })?;
    }
    let sources = data.join("sources.toml");
    phishcheck_store::write(&sources, SOURCES)?;
    print!("{}", build(&CorpusConfig::load(&sources)?, data, &data.join("corpus"))?);
    Ok(())
}
