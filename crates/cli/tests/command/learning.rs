use crate::TestDirectory;

#[test]
fn a_correction_holds_in_its_profile_until_it_is_forgotten() {
    let directory = TestDirectory::new();
    let verdict = |options| {
        directory.run(&format!("scan legitimate.eml --format jsonl{options}")).parse_records()[0]["verdict"]
            .clone()
    };
    let learned =
        directory.run("learn Spam legitimate.eml missing.eml legitimate.eml --profile acme");
    assert_eq!(learned.stdout, "Learned as spam: 1 new, 0 relabelled, 1 already known.\n");
    assert!(learned.status == 1 && learned.stderr.contains("missing.eml"));
    assert_eq!([verdict(" --profile acme"), verdict("")], ["spam", "legitimate"]);
    assert_eq!(
        directory.run("forget both.mbox --profile acme").stdout,
        "Forgot 1; 1 not in the profile.\n"
    );
    assert_eq!(verdict(" --profile acme"), "legitimate");
    assert_eq!(directory.run("learn spam legitimate.eml").status, 2);
}

#[test]
fn domains_and_staff_are_set_shown_and_removed() {
    let directory = TestDirectory::new();
    let actual = directory
        .run("profile acme --domain Acme.example,www.acme.example --staff Ada --staff Bo")
        .stdout;
    assert!(actual.ends_with("Domains  acme.example\nStaff    Ada, Bo\n"), "{actual}");
    assert_eq!(directory.run("profile acme --domain acme --staff Cy").status, 1);
    assert_eq!(directory.run("profile acme --remove Cy").status, 1);
    assert!(
        directory.run("profile acme --remove ada").stdout.ends_with("acme.example\nStaff    Bo\n")
    );
}

#[test]
fn vendors_gateways_and_imports_are_listed_and_removed() {
    let directory = TestDirectory::new();
    directory.write("list.csv", "kind,value\nvendor,orchard.example\nstaff,\"Byrne, Ada\"\n");
    let run = directory
        .run("profile acme --vendor thornby.example --gateway mx.acme.example --import list.csv");
    assert_eq!(run.status, 0, "{}", run.stderr);
    let listing = directory.run("profile acme --list").stdout;
    for expected in ["orchard.example", "thornby.example", "Gateways mx.acme.example\n", "Byrne"] {
        assert!(listing.contains(expected), "{expected} in {listing}");
    }
    let run =
        directory.run("profile acme --remove thornby.example --remove mx.acme.example --list");
    assert!(run.stdout.contains("Vendors  orchard.example\nGateways none\n"), "{}", run.stdout);
}

#[test]
fn a_correction_is_removed_by_its_listed_id_without_the_message() {
    let directory = TestDirectory::new();
    directory.run("learn spam legitimate.eml --profile acme");
    let is_labelled = || {
        directory
            .run("scan legitimate.eml --profile acme")
            .stdout
            .contains("saved in the profile as spam")
    };
    assert!(is_labelled());
    let listing = directory.run("profile acme --list").stdout;
    let row: Vec<_> = listing.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row[1..], ["spam", "unknown", "office.example"]);
    assert_eq!(directory.run(&format!("profile acme --remove {}", row[0])).status, 0);
    assert!(!is_labelled());
}

#[test]
fn an_invalid_edit_or_a_missing_profile_creates_nothing() {
    let directory = TestDirectory::new();
    for options in ["--list", "--remove Ada", "--import missing.csv", "--domain gmail.com"] {
        let run = directory.run(&format!("profile acme {options}"));
        assert_eq!((run.status, run.stderr.lines().count()), (1, 1), "{options}");
        assert!(!directory.0.path().join("acme").exists(), "{options}");
    }
}

#[test]
fn a_shared_profile_applies_until_the_clients_profile_differs() {
    let directory = TestDirectory::new();
    let get_verdict = |options| {
        let arguments =
            format!("scan legitimate.eml --format jsonl --shared-profile firm{options}");
        directory.run(&arguments).parse_records()[0]["verdict"].clone()
    };
    directory.run("learn spam legitimate.eml --profile firm");
    directory.run("learn phishing legitimate.eml --profile acme");
    assert_eq!([get_verdict(""), get_verdict(" --profile acme")], ["spam", "phishing"]);
}
