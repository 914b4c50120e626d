use std::io::{BufRead, BufReader};

use crate::{LEGITIMATE, TestDirectory, build_mbox};

#[test]
fn bad_input_gets_one_line_that_names_it() {
    let directory = TestDirectory::new();
    directory.write("empty.eml", "");
    directory.write("program.bin", (0..=255).cycle().take(4000).collect::<Vec<u8>>());
    directory.write("broken/config.json", "{\"format\":");
    let cases = [
        ("scan missing.eml", "missing.eml cannot be read"),
        ("scan empty.eml", "empty.eml is empty"),
        ("scan program.bin", "program.bin is binary"),
        ("scan phishing.eml --model broken", "broken"),
        ("scan phishing.eml --model absent", "absent"),
        ("scan phishing.eml --profile mistyped", "mistyped"),
    ];
    for (arguments, expected) in cases {
        let run = directory.run(arguments);
        assert_eq!(
            (run.status, run.stdout.as_str(), run.stderr.lines().count()),
            (1, "", 1),
            "{arguments}"
        );
        assert!(run.stderr.contains(expected), "{}", run.stderr);
    }
    let run = directory.run("scan phishing.eml --threshold 50");
    assert!(run.status == 2 && run.stderr.contains("from 0 to 1"), "{}", run.stderr);
}

#[test]
fn a_failure_does_not_stop_the_other_messages() {
    let directory = TestDirectory::new();
    for command in ["read", "scan --format jsonl"] {
        let run = directory.run(&format!("{command} phishing.eml missing.eml legitimate.eml"));
        let failed: Vec<_> =
            run.parse_records().iter().map(|record| record.get("error").is_some()).collect();
        assert_eq!((run.status, failed), (1, vec![false, true, false]));
    }
}

#[test]
fn verdicts_change_the_status_only_on_request() {
    let directory = TestDirectory::new();
    directory.write("short.txt", "Yes, see you there.");
    let cases = [
        ("phishing.eml", 0),
        ("phishing.eml --fail-on dangerous", 3),
        ("both.mbox --fail-on unwanted --format csv", 3),
        ("legitimate.eml --fail-on unsure", 0),
        ("short.txt --fail-on junk", 0),
        ("short.txt --fail-on unsure", 3),
        ("phishing.eml missing.eml --fail-on junk", 1),
        ("phishing.eml --fail-on everything", 2),
    ];
    for (arguments, status) in cases {
        assert_eq!(directory.run(&format!("scan {arguments}")).status, status, "{arguments}");
    }
}

#[test]
fn a_broken_pipe_is_a_failure_only_with_fail_on() {
    let directory = TestDirectory::new();
    directory.write("many.mbox", build_mbox([LEGITIMATE; 5000]));
    for (arguments, status) in [("read many.mbox", 0), ("scan many.mbox --fail-on junk", 1)] {
        let mut child = directory.build_command(arguments).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr.is_empty()), (Some(status), status == 0));
    }
}
