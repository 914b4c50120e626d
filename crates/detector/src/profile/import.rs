//! Reads vendors and staff from a CSV file, as spreadsheets and directory exports save it.

use std::{cmp::Reverse, path::Path};

use csv::{Reader, ReaderBuilder, StringRecord};
use phishcheck_features::parse_domain;

use super::edit::{parse_gateway, parse_own_domain, parse_staff_name, parse_vendor};
use crate::{Error, Organisation, layers::is_in_domains};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is searched for in this many rows, below any title and notes.
const MAX_HEADER_ROWS: usize = 50;
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The meaning of a column.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    /// `vendor`, `staff`, `domain` or `gateway`, for each row.
    Kind,
    /// The entry of a row that has a `Kind`.
    Value,
    Vendor,
    Staff,
    Name,
    FirstName,
    LastName,
    Email,
    Domain,
}

impl Column {
    fn from_header(cell: &str) -> Option<Self> {
        let key: String = cell.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect();
        Some(match key.trim_end_matches("required") {
            "kind" | "type" | "category" | "list" => Self::Kind,
            "value" | "entry" => Self::Value,
            "vendor" | "vendors" | "vendorname" | "supplier" | "suppliers" | "suppliername"
            | "company" | "companyname" => Self::Vendor,
            "staff" | "staffname" | "employee" | "employees" | "employeename" => Self::Staff,
            "name" | "names" | "fullname" | "displayname" | "contact" | "contactname" => Self::Name,
            "firstname" | "givenname" | "forename" => Self::FirstName,
            "lastname" | "surname" | "familyname" => Self::LastName,
            "email" | "mail" | "emailaddress" | "mainemail" | "vendoremail" | "supplieremail"
            | "contactemail" | "userprincipalname" | "primarysmtpaddress" => Self::Email,
            "domain" | "domains" | "vendordomain" | "supplierdomain" | "website" | "url" => {
                Self::Domain
            }
            _ => return None,
        })
    }
}

/// Reads the entries in the file at `path`. A row with an address in `own_domains` is staff.
pub(super) fn read_file(path: &Path, own_domains: &[String]) -> Result<Organisation, Error> {
    let to_error = |problem: String| Error::Import { path: path.to_owned(), problem };
    let size = path.metadata().map_err(|error| to_error(error.to_string()))?.len();
    if size > MAX_FILE_BYTES {
        return Err(to_error(format!("it has {size} bytes, and the limit is {MAX_FILE_BYTES}")));
    }
    let bytes = std::fs::read(path).map_err(|error| to_error(error.to_string()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(to_error("it is not UTF-8 text; save it as \"CSV UTF-8\"".to_owned()));
    }
    parse_table(&text.replace("\r\n", "\n").replace('\r', "\n"), own_domains).map_err(to_error)
}

fn parse_table(text: &str, own_domains: &[String]) -> Result<Organisation, String> {
    let Header { delimiter, row_index, record: header } = find_header(text).ok_or(
        "no header row found; expected columns such as \"kind,value\", \"name,email\", \"vendor\" \
         or \"staff\"",
    )?;
    let columns: Vec<_> = header.iter().map(Column::from_header).collect();
    let mut entries = Organisation::default();
    for record in create_reader(text, delimiter).into_records().skip(row_index + 1) {
        let record = record.map_err(|error| error.to_string())?;
        if record == header || record.iter().all(str::is_empty) {
            continue;
        }
        let row = Row { columns: &columns, record: &record };
        row.add_to(&mut entries, own_domains).map_err(|problem| {
            let offset = record.position().map_or(0, |position| position.byte() as usize);
            let start = text.len() - text[offset..].trim_start_matches('\n').len();
            format!("line {}: {problem}", text[..start].matches('\n').count() + 1)
        })?;
    }
    if entries == Organisation::default() {
        return Err("it has no vendor or staff below its header".to_owned());
    }
    Ok(entries)
}

fn create_reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    builder.from_reader(text.as_bytes())
}

struct Header {
    delimiter: u8,
    row_index: usize,
    record: StringRecord,
}

/// Finds the delimiter and row with the most recognised column names; the first row wins a tie.
fn find_header(text: &str) -> Option<Header> {
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        let records = create_reader(text, delimiter).into_records().map_while(Result::ok);
        let records = records.take(MAX_HEADER_ROWS).enumerate();
        records.map(move |(row_index, record)| Header { delimiter, row_index, record })
    });
    let count_columns =
        |header: &Header| header.record.iter().filter_map(Column::from_header).count();
    candidates.filter(|header| count_columns(header) > 0).min_by_key(|header| {
        (Reverse(count_columns(header)), header.row_index, Reverse(header.record.len()))
    })
}

struct Row<'table> {
    columns: &'table [Option<Column>],
    record: &'table StringRecord,
}

impl Row<'_> {
    /// The non-empty cells in columns of the type `column`.
    fn cells(&self, column: Column) -> impl Iterator<Item = &str> {
        let cells = self.columns.iter().zip(self.record);
        cells
            .filter(move |(own, cell)| **own == Some(column) && !cell.is_empty())
            .map(|(_, cell)| cell)
    }

    fn find_cell(&self, columns: &[Column]) -> Option<&str> {
        columns.iter().find_map(|&column| self.cells(column).next())
    }

    fn find_person_name(&self) -> Option<String> {
        let parts: Vec<_> =
            self.cells(Column::FirstName).chain(self.cells(Column::LastName)).collect();
        let full_name = self.find_cell(&[Column::Staff, Column::Name, Column::Value]);
        full_name.map(str::to_owned).or((!parts.is_empty()).then(|| parts.join(" ")))
    }

    /// The addresses and domains in the row. A cell may list several.
    fn list_addresses(&self) -> Vec<&str> {
        let cells = self.cells(Column::Email).chain(self.cells(Column::Domain));
        let addresses = cells.flat_map(|cell| cell.split([',', ';', '\n']));
        addresses.map(str::trim).filter(|address| !address.is_empty()).collect()
    }

    fn add_to(&self, entries: &mut Organisation, own_domains: &[String]) -> Result<(), String> {
        self.check_shape()?;
        let to_problem = |error: Error| error.to_string();
        let mut addresses = self.list_addresses();
        let is_own = |address: &&str| {
            parse_domain(address).is_some_and(|domain| is_in_domains(&domain, own_domains))
        };
        let kind = self.find_cell(&[Column::Kind]).map(str::to_lowercase);
        let value = || self.find_cell(&[Column::Value, Column::Domain, Column::Name]).unwrap_or("");
        let (is_staff, is_vendor) = match kind.as_deref().map(|kind| kind.trim_end_matches('s')) {
            Some("domain") => {
                entries.domains.push(parse_own_domain(value()).map_err(to_problem)?);
                return Ok(());
            }
            Some("gateway") => {
                entries.gateways.push(parse_gateway(value()).map_err(to_problem)?);
                return Ok(());
            }
            Some("staff" | "employee") => (true, false),
            Some("vendor" | "supplier") => (false, true),
            _ if self.columns.contains(&Some(Column::Value)) => {
                return Err(format!(
                    "unknown kind {:?}: expected vendor, staff, domain or gateway",
                    kind.unwrap_or_default()
                ));
            }
            _ if addresses.iter().any(is_own) => (true, false),
            _ => self.infer_kinds(own_domains)?,
        };
        if is_staff {
            let name = self.find_person_name().ok_or("the row has no name")?;
            entries.staff.push(parse_staff_name(&name).map_err(to_problem)?);
        }
        if is_vendor {
            if addresses.is_empty() {
                addresses.extend(self.find_cell(&[Column::Value, Column::Vendor, Column::Name]));
            }
            if addresses.is_empty() {
                return Err("the vendor has no domain or email address".to_owned());
            }
            for address in addresses {
                entries.vendors.push(parse_vendor(address).map_err(to_problem)?);
            }
        }
        Ok(())
    }

    /// Returns `(is_staff, is_vendor)` for a row without a kind or an address in `own_domains`. It
    /// is both if the file has the two lists side by side.
    fn infer_kinds(&self, own_domains: &[String]) -> Result<(bool, bool), String> {
        let has = |column| self.find_cell(&[column]).is_some();
        let is_vendor = has(Column::Vendor) || has(Column::Domain);
        if is_vendor || has(Column::Staff) {
            return Ok((has(Column::Staff), is_vendor));
        }
        if self.columns.contains(&Some(Column::Email)) && !has(Column::Email) {
            return Err(
                "the row has no email address to tell whether it is staff or a vendor".to_owned()
            );
        }
        if has(Column::Email) && own_domains.is_empty() {
            return Err("cannot tell staff from vendors by their addresses; add the client's own \
                        domain first, or a \"kind\" column"
                .to_owned());
        }
        Ok((!has(Column::Email), has(Column::Email)))
    }

    /// Rejects the two ways in which a missing quote silently moves or swallows cells.
    fn check_shape(&self) -> Result<(), String> {
        if self.record.iter().skip(self.columns.len()).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "the header has {} cells and this row {}; quote a cell that contains the delimiter",
                self.columns.len(),
                self.record.len()
            ));
        }
        let names = [Column::Kind, Column::Value, Column::Vendor, Column::Staff, Column::Name];
        if names.into_iter().flat_map(|column| self.cells(column)).any(|cell| cell.contains('\n')) {
            return Err("a name spans several lines; check that each quote is closed".to_owned());
        }
        Ok(())
    }
}
