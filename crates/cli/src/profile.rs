//! `phishcheck profile`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Result;
use phishcheck::{Correction, Profile, ProfileEdit, ProfileListing, text::escape_controls};

use crate::{output::Output, status::ExitStatus};

const EXAMPLES: &str = "\
Examples:
  phishcheck profile acme --domain acme.example --staff \"Ada Byrne\"
  phishcheck profile acme --vendor thornby.example --gateway mx.acme.example
  phishcheck profile acme --import contacts.csv
  phishcheck profile acme --list
  phishcheck profile acme --remove \"Ada Byrne\"";

/// The arguments of `profile`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ProfileArgs {
    /// The profile's directory. It is created when the first entry is added
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Add a domain of the client's own, so that look-alikes of it are caught
    #[arg(long = "domain", value_name = "DOMAIN", value_delimiter = ',')]
    domains: Vec<String>,
    /// Add a member of staff, so that outside mail under that name is caught
    #[arg(long, value_name = "NAME")]
    staff: Vec<String>,
    /// Add the domain (on free mail, the address) of a supplier, so that look-alikes of it are caught
    #[arg(long = "vendor", value_name = "DOMAIN", value_delimiter = ',')]
    vendors: Vec<String>,
    /// Add the server whose Authentication-Results are trusted, by the name that starts that header
    #[arg(long = "gateway", value_name = "AUTHSERV_ID", value_delimiter = ',')]
    gateways: Vec<String>,
    /// Add the vendors and staff in a CSV file
    #[arg(long = "import", value_name = "FILE")]
    imports: Vec<PathBuf>,
    /// Remove an entry as --list shows it, or a correction by its ID
    #[arg(long, value_name = "ENTRY")]
    remove: Vec<String>,
    /// Also show each known sender and each correction, with its ID
    #[arg(long)]
    list: bool,
}

/// Applies the requested changes atomically, and prints the profile.
pub fn run(args: ProfileArgs) -> Result<ExitStatus> {
    let ProfileArgs { directory, domains, staff, vendors, gateways, imports, remove, list } = args;
    let has_additions = !imports.is_empty()
        || [&domains, &staff, &vendors, &gateways].iter().any(|entries| !entries.is_empty());
    let edit = ProfileEdit { domains, staff, vendors, gateways, remove, imports };
    let profile = if has_additions {
        Profile::create_with(&directory, &edit)?
    } else {
        let profile = Profile::open(&directory)?;
        if !edit.remove.is_empty() {
            profile.edit(&edit)?;
        }
        profile
    };

    let counts = profile.counts()?.into_iter().map(|(label, count)| format!("{count} {label}"));
    let ProfileListing { domains, staff, vendors, gateways, known_senders, corrections, .. } =
        profile.list()?;
    let mut output = Output::to_stdout();
    let buffer = output.buffer();
    write_entries(buffer, "Learned", &counts.collect::<Vec<_>>())?;
    write_entries(buffer, "Domains", &domains)?;
    write_entries(buffer, "Staff", &staff)?;
    for (heading, entries) in [("Vendors", vendors), ("Gateways", gateways)] {
        if list || !entries.is_empty() {
            write_entries(buffer, heading, &entries)?;
        }
    }
    if list {
        write_entries(buffer, "Known", &known_senders)?;
        write_corrections(buffer, &corrections)?;
    }
    output.finish()
}

fn write_entries(buffer: &mut Vec<u8>, heading: &str, entries: &[String]) -> io::Result<()> {
    // A name such as "Byrne, Ada" is quoted, so that it reads as one entry.
    let quote =
        |entry: &String| if entry.contains(',') { format!("\"{entry}\"") } else { entry.clone() };
    let line = entries.iter().map(quote).collect::<Vec<_>>().join(", ");
    writeln!(
        buffer,
        "{heading:8} {}",
        escape_controls(if line.is_empty() { "none" } else { &line })
    )
}

fn write_corrections(buffer: &mut Vec<u8>, corrections: &[Correction]) -> io::Result<()> {
    let Some(id_width) = corrections.iter().map(|correction| correction.id.len()).max() else {
        return Ok(());
    };
    writeln!(buffer, "\n{:id_width$}  {:10}  {:10}  SENDER", "ID", "LABEL", "DATE")?;
    for Correction { id, label, sender, verified, date, .. } in corrections {
        let date = escape_controls(date.as_deref().unwrap_or("unknown"));
        let sender = escape_controls(sender.as_deref().unwrap_or("unknown"));
        let note = if *verified { " (verified)" } else { "" };
        writeln!(buffer, "{id:id_width$}  {:10}  {date:10.10}  {sender}{note}", label.name())?;
    }
    Ok(())
}
