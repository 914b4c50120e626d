//! Prints the advice on every message in the files and directories named as arguments.

use phishcheck::{Detector, Messages};

fn main() -> Result<(), phishcheck::Error> {
    let detector = Detector::builtin()?;
    let messages = std::env::args_os().skip(1).flat_map(Messages::from_path);
    for record in detector.scan(messages) {
        if let Ok(assessment) = &record.outcome {
            let (advice, unwanted) = (assessment.advice(), 100.0 * assessment.unwanted());
            println!("{advice:10} {unwanted:3.0}% unwanted  {:?}", record.location());
        } else if let Some(failure) = record.failure() {
            eprintln!("{failure:?}");
        }
    }
    Ok(())
}
