//! Findings about attached files and forms.

use phishcheck_mail::{Attachment, AttachmentKind, Mail, UnreadReason};

use crate::{
    Quoted,
    display::is_direction_control,
    finding::{Findings, record},
    has_words,
    host::is_listed,
};

/// Extensions that Windows or macOS runs, installs or mounts.
const PROGRAMS: &str = "exe com scr pif cpl msi msix msp appx bat cmd ps1 vbs vbe js jse wsf wsh hta jar lnk scf reg chm \
    msc xll iso img vhd vhdx dmg pkg apk application appref-ms library-ms search-ms searchconnector-ms";
const WEB_PAGES: &str = "htm html shtml xhtml mht mhtml svg svgz url";
const MACRO_DOCUMENTS: &str = "docm dotm xlsm xlsb xltm xlam pptm ppam ppsm one iqy slk rdp";
const ARCHIVES: &str = "zip rar 7z ace arj cab";
/// Extensions that a reader takes for harmless.
const DOCUMENTS: &str = "pdf doc docx xls xlsx ppt pptx rtf txt csv jpg jpeg png gif mp3 mp4 wav";
/// An archive with more members is a source tree or a web site, in which scripts and pages are
/// expected.
const MAX_LURE_MEMBERS: usize = 10;
/// A scripted page with fewer words exists only to run its script.
const MIN_PAGE_WORDS: usize = 20;

/// What a file name says about a file's type.
struct FileName {
    extension: String,
    /// Whether it has a double extension or a right-to-left override.
    is_disguised: bool,
}

impl FileName {
    fn parse(name: &str) -> Self {
        let base = name
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or(name)
            .to_ascii_lowercase()
            .replace(is_direction_control, "");
        // Windows drops dots and spaces from the end of a name.
        let mut parts = base
            .trim_end_matches(['.', ' '])
            .rsplit('.')
            .map(|part| part.trim_matches([' ', '_', '\u{a0}']));
        let (Some(extension), Some(previous)) = (parts.next(), parts.next()) else {
            return Self { extension: String::new(), is_disguised: false };
        };
        let is_active =
            [PROGRAMS, WEB_PAGES, MACRO_DOCUMENTS].iter().any(|list| is_listed(list, extension));
        // Office produces `budget.xls.xlsm` when a file is saved in a new format.
        let is_resaved =
            is_listed(MACRO_DOCUMENTS, extension) && previous.get(..2) == extension.get(..2);
        let is_double =
            is_active && !is_resaved && is_listed(DOCUMENTS, previous) && parts.next().is_some();
        Self {
            extension: extension.to_owned(),
            is_disguised: is_double || name.contains('\u{202e}'),
        }
    }

    fn is_in(&self, extensions: &str) -> bool {
        is_listed(extensions, &self.extension)
    }
}

pub(crate) fn check(mail: &Mail, findings: &mut Findings) {
    for attachment in mail.attachments() {
        check_file(attachment, findings);
        check_members(attachment, findings);
        check_unread(mail, attachment, findings);
    }
    if mail.has_password_field() || mail.attachments().iter().any(Attachment::has_password_field) {
        record!(
            findings,
            PasswordForm,
            "It, or a page attached to it, has a box for typing a password."
        );
    }
}

fn check_file(attachment: &Attachment, findings: &mut Findings) {
    let (name, quoted, kind) =
        (FileName::parse(attachment.name()), Quoted(attachment.name()), attachment.kind());
    // An image or message is often named after a Content-ID or subject that ends in `.com`.
    let is_named_after_host =
        name.extension == "com" && matches!(kind, AttachmentKind::Image | AttachmentKind::Message);
    let is_page = matches!(kind, AttachmentKind::Html | AttachmentKind::Svg);
    let is_program = matches!(kind, AttachmentKind::Executable | AttachmentKind::DiskImage);
    if name.is_disguised && !is_named_after_host || is_program && name.is_in(DOCUMENTS) {
        record!(
            findings,
            AttachmentDisguised,
            "The attachment {quoted} is named to hide what kind of file it is."
        );
    }
    if is_program || name.is_in(PROGRAMS) && !is_named_after_host {
        record!(
            findings,
            AttachmentProgram,
            "The attachment {quoted} can run a program when it is opened."
        );
    } else if is_page || name.is_in(WEB_PAGES) {
        if attachment.has_script()
            && (kind == AttachmentKind::Svg || !has_words(attachment.text(), MIN_PAGE_WORDS))
        {
            record!(
                findings,
                AttachmentScript,
                "The attachment {quoted} runs a script or redirects when it is opened."
            );
        }
        record!(
            findings,
            AttachmentRisky,
            "The attachment {quoted} opens a web page, which can imitate a sign-in."
        );
    } else if name.is_in(MACRO_DOCUMENTS) || attachment.has_macros() || attachment.has_script() {
        record!(findings, AttachmentRisky, "The attachment {quoted} can hold macros or commands.");
    } else if kind == AttachmentKind::Archive || name.is_in(ARCHIVES) {
        match attachment.member_names() {
            [] => record!(
                findings,
                AttachmentArchive,
                "The attachment {quoted} is an archive, and what is in it was not checked."
            ),
            [first, ..] => record!(
                findings,
                AttachmentArchive,
                "The attachment {quoted} is an archive, whose first file is {}.",
                Quoted(first)
            ),
        }
    }
}

fn check_members(attachment: &Attachment, findings: &mut Findings) {
    let container = Quoted(attachment.name());
    let is_small = attachment.member_names().len() <= MAX_LURE_MEMBERS;
    for member in attachment.member_names() {
        let (name, quoted) = (FileName::parse(member), Quoted(member));
        // Padding an archive must not hide a script, so one at the top level always counts.
        let is_prominent = is_small || !member.contains(['/', '\\']);
        if name.is_disguised && (is_prominent || !name.is_in(WEB_PAGES)) {
            record!(
                findings,
                AttachmentDisguised,
                "The file {quoted} in {container} is named to hide what kind of file it is."
            );
        }
        if name.is_in(PROGRAMS) && (is_prominent || name.extension != "js") {
            record!(
                findings,
                AttachmentProgram,
                "The file {quoted} in {container} can run a program when it is opened."
            );
        } else if name.is_in(PROGRAMS)
            || name.is_in(MACRO_DOCUMENTS)
            || is_prominent && name.is_in(WEB_PAGES)
        {
            record!(
                findings,
                AttachmentRisky,
                "The file {quoted} in {container} can hold scripts or macros."
            );
        }
    }
    if attachment.has_executable() {
        record!(findings, AttachmentProgram, "The attachment {container} contains a program.");
    }
}

fn check_unread(mail: &Mail, attachment: &Attachment, findings: &mut Findings) {
    let Some(reason) = attachment.unread_reason() else { return };
    let quoted = Quoted(attachment.name());
    let gives_password = || {
        let body = mail.body().to_lowercase();
        ["password", "passcode", "passwort", "contraseña", "senha", "mot de passe"]
            .iter()
            .any(|word| body.contains(word))
    };
    if reason == UnreadReason::Encrypted
        && attachment.kind() != AttachmentKind::Encrypted
        && gives_password()
    {
        record!(
            findings,
            AttachmentLocked,
            "The attachment {quoted} is encrypted and the message mentions its password, which keeps it from virus scanners."
        );
    }
    record!(findings, AttachmentUnread, "The attachment {quoted} was not read: {reason}.");
}
