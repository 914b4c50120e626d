//! Finds the rows of one data set that leak into another. Each is a mailbox, a directory of mail or a
//! table with the columns `subject` and `body`.
//!
//! ```text
//! cargo run --release -p phishcheck-corpus --example leaks -- test.csv train.mbox
//! ```

use std::{env, error::Error, iter, path::Path, process::ExitCode};

use phishcheck_corpus::{Labelling, SourceConfig, overlap};

fn main() -> ExitCode {
    let source = |path| SourceConfig::new(Path::new(&path), Labelling::Unlabelled);
    let [test, train] = &Vec::from_iter(env::args_os().skip(1).map(source))[..] else {
        eprintln!("usage: leaks TEST TRAIN");
        return ExitCode::from(2);
    };
    match overlap(test, train) {
        Ok(matches) => {
            matches.matching.iter().for_each(|id| println!("{}", id.escape_debug()));
            println!(
                "{} of {} rows leak: {} by key, {} by shingles",
                matches.matching.len(),
                matches.rows,
                matches.keys,
                matches.shingles
            );
            ExitCode::from(u8::from(!matches.matching.is_empty()))
        }
        Err(error) => {
            let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
            eprintln!("{}", Vec::from_iter(causes.map(ToString::to_string)).join(": "));
            ExitCode::from(2)
        }
    }
}
