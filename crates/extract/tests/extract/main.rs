//! Extraction through the public API, on files that the tests build.

mod containers;
mod fixtures;
mod images;
mod limits;
mod pdf;

use phishcheck_extract::{Budget, Content, ExtractError, Format, Resource, extract};

const URL: &str = "https://login.example/session?user=nora";

fn extract_file(format: Format, bytes: &[u8]) -> Content {
    extract(format, bytes, &mut Budget::default())
}

fn get_exceeded_resource(content: &Content) -> Option<Resource> {
    match content.error? {
        ExtractError::LimitExceeded { resource, .. } => Some(resource),
        _ => None,
    }
}

fn list_file_names(content: &Content) -> Vec<&str> {
    content.files.iter().map(|file| &*file.name).collect()
}
