//! Parses mail as a client displays it: subject, visible text, links, sender and attachments.
//!
//! [`Mail::parse`] reads one message in any supported format, and [`Messages`] streams the
//! messages of a mailbox or directory. Nothing here touches the network or opens an attachment's code.
//!
//! ```
//! use phishcheck_mail::Mail;
//!
//! let mail = Mail::parse(
//!     b"From: Help Desk <desk@example.com>\n\
//!       Subject: Your mailbox\n\
//!       Content-Type: text/html\n\
//!       \n\
//!       <p>Sign <a href='https://login.example/'>in</a><span hidden> filler</span> today",
//! )?;
//! assert_eq!(mail.body(), "Sign in today");
//! assert_eq!(mail.links()[0].target(), "https://login.example/");
//! # Ok::<(), phishcheck_mail::MailError>(())
//! ```

mod attachment;
mod authentication;
mod budget;
mod builder;
mod cache;
mod calendar;
mod charset;
mod conditional;
mod error;
mod fields;
mod format;
mod forward;
mod header_list;
mod html;
mod links;
mod mail;
mod mbox;
mod mime;
mod outlook;
mod pgp;
mod reader;
mod redirect;
mod report;
mod rtf;
mod segments;
mod source;
mod text;

pub use attachment::*;
pub use authentication::*;
pub use error::{Limit, MAX_MESSAGE_BYTES, MailError};
pub use fields::{Address, Enclosure, UnparsedReason};
pub use links::*;
pub use mail::Mail;
pub use report::*;
pub use segments::*;
pub use source::*;
