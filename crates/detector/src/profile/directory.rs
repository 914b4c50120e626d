//! Creates a profile's directory, and detects a mistyped path.

use std::{fs, path::Path};

use phishcheck_store::StoreError;

use super::{
    ProfileError,
    stored::{FILE_NAME, FileVersion},
};

/// Shorter names differ by one edit too often for that to indicate a typing error.
const MIN_COMPARED_NAME_LEN: usize = 4;

/// Creates `directory` and its parents, readable by the owner only.
pub(super) fn create_private(directory: &Path) -> Result<(), ProfileError> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    Ok(builder.recursive(true).create(directory).map_err(StoreError::writing(directory))?)
}

/// Checks that `directory` contains a profile or is empty. Hidden files are ignored.
pub(super) fn check_is_profile(directory: &Path) -> Result<(), ProfileError> {
    if FileVersion::read(directory)?.exists() {
        return Ok(());
    }
    let entries = fs::read_dir(directory).map_err(StoreError::reading(directory))?;
    let mut names = entries.flatten().map(|entry| entry.file_name());
    // Another process may write the file between the two reads.
    if names.any(|name| name != FILE_NAME && !name.as_encoded_bytes().starts_with(b".")) {
        return Err(ProfileError::NotAProfile);
    }
    Ok(())
}

/// Checks that no profile beside the missing `directory` has nearly the same name.
pub(super) fn check_is_not_mistyped(directory: &Path) -> Result<(), ProfileError> {
    let Some(name) = directory.file_name() else { return Ok(()) };
    let parent = directory.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new("."));
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if is_misspelling(&name.to_string_lossy(), &entry.file_name().to_string_lossy())
            && entry.path().join(FILE_NAME).is_file()
        {
            return Err(ProfileError::Mistyped(directory.with_file_name(entry.file_name())));
        }
    }
    Ok(())
}

/// Whether two names differ by case or by one edit, other than as members of a series, such as
/// `site1` and `site2`, or `client-a` and `client-b`.
fn is_misspelling(typed: &str, existing: &str) -> bool {
    fn strip_series_suffix(name: &str) -> &str {
        match name.rsplit_once(['-', '_', ' ', '.']) {
            Some((stem, suffix)) if suffix.len() == 1 => stem,
            _ => name.trim_end_matches(|last: char| last.is_ascii_digit()),
        }
    }
    if typed == existing {
        return false;
    }
    let (typed, existing) = (typed.to_lowercase(), existing.to_lowercase());
    typed == existing
        || existing.len() >= MIN_COMPARED_NAME_LEN
            && strsim::osa_distance(&typed, &existing) == 1
            && strip_series_suffix(&typed) != strip_series_suffix(&existing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_edit_is_a_misspelling_unless_the_names_form_a_series() {
        for typed in ["larkfeild", "larkfield_", "Larkfield", "lakfield", "larkfielf"] {
            assert!(is_misspelling(typed, "larkfield"), "{typed}");
        }
        let series =
            [("site2", "site1"), ("acme2", "acme"), ("client-b", "client-a"), ("ab", "ac")];
        for (typed, existing) in series {
            assert!(!is_misspelling(typed, existing), "{typed}");
        }
    }
}
