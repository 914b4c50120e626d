use std::{error::Error as _, fs};

use phishcheck::{Advice, Change, Class, Error, Label, Mail, Profile, ProfileEdit, ProfileListing};
use tempfile::tempdir;

use crate::{
    Client, DETECTOR, ORDINARY, PHISHING, assess_mail, build_message, build_verified, fixture_path,
    has_cue, has_term, parse,
};

fn to_strings(values: &[&str]) -> Vec<String> {
    values.iter().map(|&value| value.to_owned()).collect()
}

fn format_cause(result: Result<Profile, Error>) -> String {
    result.unwrap_err().source().unwrap().to_string()
}

fn import_csv(content: impl AsRef<[u8]>) -> Result<ProfileListing, Error> {
    let client = Client::new();
    let path = client.directory.path().join("list.csv");
    fs::write(&path, content).unwrap();
    client.profile().edit(&ProfileEdit { imports: vec![path], ..Default::default() })?;
    client.profile().list()
}

#[test]
fn the_file_has_no_words_and_is_left_unchanged_when_corrupt_or_newer() {
    let client = Client::new();
    client.learn(Label::Phishing, &build_message("Account suspended", PHISHING));
    let path = client.directory.path().join("profile.json");
    let saved = fs::read_to_string(&path).unwrap();
    assert!(!["customer", "password", "suspended"].iter().any(|word| saved.contains(word)));
    let newer = saved.replace("\"format\":2", "\"format\":22");
    for (content, expected) in [(&saved[..saved.len() / 2], "profile.json"), (&newer, "format 22")]
    {
        fs::write(&path, content).unwrap();
        assert!(format_cause(Profile::open(&client.directory)).contains(expected));
        let result = client.detector.learn(Label::Spam, [Mail::from_text("Re: patch", ORDINARY)]);
        assert!(matches!(result, Err(Error::Profile { .. })));
        assert_eq!(fs::read_to_string(&path).unwrap(), content);
    }
    fs::write(&path, format!("\u{feff}{saved}")).unwrap();
    assert_eq!(Profile::open(&client.directory).unwrap().counts().unwrap()[&Label::Phishing], 1);
}

#[test]
fn a_format_1_profile_keeps_everything_through_its_migration() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("profile.json");
    fs::write(&path, fs::read(fixture_path("format-1/profile/profile.json")).unwrap()).unwrap();
    let mail = parse(&build_message("Re: patch", ORDINARY));
    for expected_format in ["\"format\":1", "\"format\":2"] {
        let profile = Profile::open(&directory).unwrap();
        let assessment = assess_mail(&DETECTOR.with_profile(profile.clone()), &mail);
        assert_eq!(
            (assessment.verdict(), assessment.stored_label()),
            (Class::Spam, Some(Label::Spam))
        );
        let listing = profile.list().unwrap();
        assert_eq!(
            (listing.domains, listing.staff),
            (to_strings(&["office.example"]), to_strings(&["Ada Byrne"]))
        );
        assert!(fs::read_to_string(&path).unwrap().contains(expected_format));
        profile.edit(&ProfileEdit::default()).unwrap();
    }
    let detector = DETECTOR.with_profile(Profile::open(&directory).unwrap());
    assert_eq!(detector.learn(Label::Legitimate, [&mail]).unwrap(), [Change::Relabelled]);
    assert_eq!(detector.profile().unwrap().list().unwrap().corrections.len(), 1);
}

#[test]
fn the_stored_format_2_profile_still_recognises_its_messages() {
    let profile = Profile::open(fixture_path("format-2/profile")).unwrap();
    let listing = profile.list().unwrap();
    let lists =
        [listing.domains, listing.staff, listing.vendors, listing.gateways, listing.known_senders];
    let expected = [
        "office.example",
        "Ada Byrne",
        "vendor.example",
        "mx.office.example",
        "notices@bank.example",
    ];
    assert_eq!(lists.concat(), expected);
    let detector = DETECTOR.with_profile(profile);
    let messages = [
        (build_message("Re: patch", ORDINARY), Label::Spam),
        (build_verified("notices@bank.example", "Account suspended", PHISHING), Label::Legitimate),
    ];
    for (raw, expected) in messages {
        assert_eq!(assess_mail(&detector, &parse(&raw)).stored_label(), Some(expected));
    }
}

#[test]
fn impersonation_of_staff_and_vendors_raises_an_alarm() {
    let client = Client::new();
    let (staff, vendors) =
        (to_strings(&["Ada Byrne"]), to_strings(&["https://www.TolliverSupply.example/"]));
    client.profile().edit(&ProfileEdit { staff, vendors, ..Default::default() }).unwrap();
    let cases = [
        ("Ada Byrne <ceo@freepost.test>", "name_poses_as_staff"),
        ("ap@to1liversupply.example", "sender_lookalike"),
    ];
    for (sender, expected) in cases {
        let assessment =
            client.assess(&format!("From: {sender}\nSubject: Re: patch\n\n{ORDINARY}"));
        assert!(
            has_cue(&assessment, expected) && assessment.advice() != Advice::LooksSafe,
            "{sender}"
        );
    }
    assert!(has_term(
        &client.assess(&build_verified("ap@tolliversupply.example", "Re: patch", ORDINARY)),
        "sender_known"
    ));
}

#[test]
fn any_listed_entry_can_be_removed_without_the_message() {
    let client = Client::new();
    let edit = ProfileEdit {
        staff: to_strings(&["Ada  Byrne\0"]),
        vendors: to_strings(&["vendor.example", "Fictional.Bo@gmail.com"]),
        gateways: to_strings(&["MX.office.example"]),
        ..Default::default()
    };
    client.profile().edit(&edit).unwrap();
    client.learn(Label::Legitimate, &build_verified("bo@bank.example", "Re: patch", ORDINARY));
    client.learn(Label::Phishing, &build_message("Account suspended", PHISHING));
    let listing = client.profile().list().unwrap();
    assert_eq!(listing.vendors, ["fictional.bo@gmail.com", "vendor.example"]);
    let phishing_id =
        listing.corrections.iter().find(|entry| entry.label == Label::Phishing).unwrap().id.clone();
    let lists = [
        listing.domains,
        listing.staff,
        listing.vendors,
        listing.gateways,
        listing.known_senders,
        vec![phishing_id],
    ];

    let mut remove = lists.concat();
    remove.push("absent.example".into());
    let result = client.profile().edit(&ProfileEdit { remove, ..Default::default() });
    assert!(matches!(result, Err(Error::NotListed(entry)) if entry == "absent.example"));
    assert_eq!(client.profile().list().unwrap().corrections.len(), 2);

    client.profile().edit(&ProfileEdit { remove: lists.concat(), ..Default::default() }).unwrap();
    let empty_directory = tempdir().unwrap();
    assert_eq!(
        client.profile().list().unwrap(),
        Profile::open(&empty_directory).unwrap().list().unwrap()
    );
}

#[test]
fn an_invalid_entry_is_an_error_and_creates_nothing() {
    let parent = tempdir().unwrap();
    let directory = parent.path().join("acme");
    let cases = [
        (ProfileEdit { domains: to_strings(&["gmail.com"]), ..Default::default() }, "free-mail"),
        (
            ProfileEdit {
                domains: to_strings(&["fictional.ann@outlook.com"]),
                ..Default::default()
            },
            "free-mail",
        ),
        (ProfileEdit { vendors: to_strings(&["yahoo.com"]), ..Default::default() }, "free-mail"),
        (ProfileEdit { domains: to_strings(&["Acme Ltd"]), ..Default::default() }, "not a domain"),
        (ProfileEdit { staff: to_strings(&["Staff list.CSV"]), ..Default::default() }, "file name"),
        (ProfileEdit { staff: to_strings(&["lists/staff"]), ..Default::default() }, "file name"),
        (ProfileEdit { vendors: to_strings(&["vendors.csv"]), ..Default::default() }, "file name"),
        (
            ProfileEdit { gateways: to_strings(&["mx; spf=pass"]), ..Default::default() },
            "invalid gateway",
        ),
        (
            ProfileEdit { imports: vec![parent.path().join("absent.csv")], ..Default::default() },
            "absent.csv",
        ),
    ];
    for (edit, expected) in cases {
        let message = Profile::create_with(&directory, &edit).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert!(!directory.exists());
    }
}

#[test]
fn a_mistyped_path_is_an_error() {
    let parent = tempdir().unwrap();
    Profile::open_or_create(parent.path().join("larkfield")).unwrap();
    let mistyped = parent.path().join("larkfeild");
    assert!(format_cause(Profile::open(&mistyped)).contains("no such directory"));
    assert!(format_cause(Profile::open_or_create(&mistyped)).contains("larkfield"));
    assert!(!mistyped.exists());
    assert!(format_cause(Profile::open_or_create(&parent)).contains("no profile.json"));
    Profile::open_or_create(parent.path().join("harbour")).unwrap();
}

#[cfg(unix)]
#[test]
fn a_profile_is_private_and_a_write_removes_stale_partial_files() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let parent = tempdir().unwrap();
    let directory = parent.path().join("acme");
    let (profile, path) = (Profile::create(&directory).unwrap(), directory.join("profile.json"));
    let modes =
        [&directory, &path].map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);

    let partial = directory.join(".partial-killed");
    fs::write(&partial, "{").unwrap();
    profile.forget([Mail::from_text("Re: patch", ORDINARY)]).unwrap();
    assert!(!partial.exists());

    fs::remove_file(&path).unwrap();
    symlink("absent.json", &path).unwrap();
    assert!(format_cause(Profile::open(&directory)).contains("symbolic link"));
}

#[test]
fn vendors_and_staff_are_imported_from_each_usual_layout() {
    let by_kind = "kind,value\nvendor,tolliver.example\nStaff,Zoë Byrne\n";
    let utf16: Vec<u8> = format!("\u{feff}{}", by_kind.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let layouts: [&[u8]; 8] = [
        by_kind.as_bytes(),
        &utf16,
        "\u{feff}sep=;\r\nContacts, 2027;\r\n;\r\nType;Value\r\nvendor;tolliver.example\r\n;\r\nstaff; Zoë Byrne \r\n".as_bytes(),
        "Name,E-mail Address\rZoë Byrne,zoe@office.example\r\"Tolliver, Ltd\",ap@Tolliver.example\r".as_bytes(),
        "Type,Name,Domain\nvendor,Tolliver Ltd,tolliver.example\nstaff,Zoë Byrne,\n".as_bytes(),
        "Vendors,Staff\nhttps://www.tolliver.example/,Zoë Byrne\ntolliver.example,\n".as_bytes(),
        "First Name,Last Name,Company,Email\nZoë,Byrne,Office,zoe@office.example\nAl,Ng,Tolliver,al@tolliver.example\n".as_bytes(),
        "Display name,User principal name,Licenses\nZoë Byrne,zoe@office.example,E3\nAl Ng,al@tolliver.example,\n".as_bytes(),
    ];
    for content in layouts {
        let listing = import_csv(content).unwrap();
        let expected = (to_strings(&["tolliver.example"]), to_strings(&["Zoë Byrne"]));
        assert_eq!(
            (listing.vendors, listing.staff),
            expected,
            "{}",
            String::from_utf8_lossy(content)
        );
    }
}

#[test]
fn an_invalid_import_names_the_line_and_the_cause() {
    let cases: [(&[u8], &str); 8] = [
        (b"name,email\nTolliver Ltd,\n", "line 2: the row has no email address"),
        (b"kind,value\n\nvendor,gmail.com\n", "line 3: \"gmail.com\" is a free-mail domain"),
        (b"kind,value\nvendor,a.example\nvendro,b.example\n", "line 3: unknown kind \"vendro\""),
        (b"kind,value\nstaff,Byrne, Ada\n", "line 2: the header has 2 cells and this row 3"),
        (b"kind,value\nstaff,\"Ada\nstaff,Bo Lind\n", "line 2: a name spans several lines"),
        (b"kind,value\nstaff,Zo\xeb Byrne\n", "not UTF-8"),
        (b"kind,value\n", "no vendor or staff"),
        (b"alpha,beta\n1,2\n", "no header row"),
    ];
    for (content, expected) in cases {
        let message = import_csv(content).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
