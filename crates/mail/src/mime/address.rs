//! Address fields, including the malformed ones that clients display.

use mail_parser::{HeaderForm, Mailbox};

use crate::text::to_single_line;
use crate::{Address, forward};

/// Returns the first mailbox of a `From` or `Reply-To` value, or only a name if it has no address.
pub(super) fn parse_sender(value: &str) -> Option<Address> {
    // The library joins the two addresses of `<help@bank.example> <a@lure.example>`.
    let has_two_addresses = value.matches('<').count() > 1 && !value.contains(',');
    let parsed = HeaderForm::Addresses.parse(value.as_bytes());
    let mailboxes: Vec<Mailbox> =
        parsed.value().as_address().iter().flat_map(|list| list.mailboxes()).collect();
    let index = mailboxes.iter().position(|&mailbox| get_address(mailbox).is_some());
    let Some(index) = index.filter(|_| !has_two_addresses && !value.contains("[mailto:")) else {
        return parse_free_text(value);
    };
    // An unquoted comma in a name makes a list whose first entries have no address.
    let names: Vec<&str> = mailboxes[..=index].iter().filter_map(Mailbox::name).collect();
    let address = get_address(mailboxes[index])?;
    // Without angle brackets, the library takes the name in `Help Desk a@a.example` as address.
    let get_leading_words = || to_name(mailboxes[index].address()?.strip_suffix(&address)?);
    Some(Address {
        name: to_name(&names.join(", ")).or_else(get_leading_words),
        address: Some(address),
    })
}

/// Returns the mailboxes of a `To` or `Cc` value that have an address, with groups flattened.
pub(super) fn parse_list(value: &str) -> Vec<Address> {
    let parsed = HeaderForm::Addresses.parse(value.as_bytes());
    let mailboxes = parsed.value().as_address().into_iter().flat_map(|list| list.mailboxes());
    let to_address = |mailbox: Mailbox| {
        Some(Address {
            name: mailbox.name().and_then(to_name),
            address: Some(get_address(mailbox)?),
        })
    };
    mailboxes.filter_map(to_address).collect()
}

fn parse_free_text(value: &str) -> Option<Address> {
    let text = to_single_line(HeaderForm::Text.parse(value.as_bytes()).value().as_text()?);
    forward::address(text.trim_end_matches(['<', '>', ' ']))
}

fn to_name(name: &str) -> Option<String> {
    Some(to_single_line(name)).filter(|name| !name.is_empty())
}

/// Returns the address of `mailbox` without the white space that RFC 5322, section 4.4, allows
/// around `@` and `.`. Of several addresses with only spaces between them, it returns the first.
fn get_address(mailbox: Mailbox) -> Option<String> {
    let address = to_single_line(mailbox.address().filter(|address| address.contains('@'))?);
    if !address.contains(' ') || address.starts_with('"') {
        return Some(address);
    }
    let joined =
        address.replace(" @", "@").replace("@ ", "@").replace(" .", ".").replace(". ", ".");
    joined.split(' ').find(|word| word.contains('@')).map(str::to_owned)
}
