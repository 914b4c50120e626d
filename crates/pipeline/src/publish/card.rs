//! Checks a card's YAML header for what the Hub would reject only after the upload.

use yaml_rust2::{Yaml, YamlLoader};

use crate::{PipelineError, error::Result};

const MAX_DESCRIPTION_CHARS: usize = 60;
const COLOURS: [&str; 8] = ["red", "yellow", "green", "blue", "indigo", "purple", "pink", "gray"];

/// Checks a model repository's README.
pub fn check_model(card: &str) -> Result<()> {
    let header = parse_header(card)?;
    for key in ["license", "pipeline_tag", "library_name"] {
        ensure!(is_absent(&header[key]) || is_identifier(&header[key]), "`{key}` is not one word");
    }
    for key in ["tags", "metrics"] {
        ensure!(list_items(&header[key]).all(is_text), "`{key}` holds something other than text");
    }
    ensure!(
        list_items(&header["datasets"]).all(is_identifier),
        "`datasets` holds a malformed name"
    );
    let is_code = |value: &Yaml| {
        value.as_str().is_some_and(|code| {
            let short = matches!(code.len(), 2 | 3) && code.bytes().all(|b| b.is_ascii_lowercase());
            short || code == "multilingual"
        })
    };
    ensure!(list_items(&header["language"]).all(is_code), "`language` holds no ISO 639 code");
    for model in list_items(&header["model-index"]) {
        ensure!(is_text(&model["name"]), "an entry of `model-index` has no `name`");
        for result in list_items(&model["results"]) {
            for (table, key) in [("task", "type"), ("dataset", "type"), ("dataset", "name")] {
                ensure!(is_text(&result[table][key]), "a result has no `{table}.{key}`");
            }
            let complete = |metric: &Yaml| is_text(&metric["type"]) && !is_absent(&metric["value"]);
            ensure!(
                list_items(&result["metrics"]).all(complete),
                "a metric lacks `type` or `value`"
            );
        }
    }
    Ok(())
}

/// Checks a Space's README.
pub fn check_space(card: &str) -> Result<()> {
    let header = parse_header(card)?;
    ensure!(header["sdk"].as_str() == Some("docker"), "`sdk` is not docker");
    ensure!(header["app_port"].as_i64().is_some(), "`app_port` is not a number");
    let description = header["short_description"].as_str();
    ensure!(
        description.is_some_and(|text| text.chars().count() <= MAX_DESCRIPTION_CHARS),
        "`short_description` is not text of at most {MAX_DESCRIPTION_CHARS} characters"
    );
    for key in ["colorFrom", "colorTo"] {
        let is_valid = header[key].as_str().is_some_and(|colour| COLOURS.contains(&colour));
        ensure!(is_valid, "`{key}` is none of {}", COLOURS.join(", "));
    }
    Ok(())
}

fn parse_header(card: &str) -> Result<Yaml> {
    let card = card.replace("\r\n", "\n");
    let (yaml, _) = (card.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")))
        .ok_or_else(|| invalid!("it does not open with a YAML header between two lines of ---"))?;
    let header = YamlLoader::load_from_str(yaml)
        .map_err(PipelineError::context("its header is not YAML"))?
        .pop();
    header
        .filter(Yaml::is_hash)
        .ok_or_else(|| invalid!("its header is not a list of keys and values"))
}

fn is_absent(value: &Yaml) -> bool {
    value.is_badvalue() || value.is_null()
}

fn is_text(value: &Yaml) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
}

fn is_identifier(value: &Yaml) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    value.as_str().is_some_and(|text| !text.is_empty() && text.chars().all(allowed))
}

/// The items of a list; a lone value counts as a list of one.
fn list_items(value: &Yaml) -> impl Iterator<Item = &Yaml> {
    let items = value.as_vec().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter(|item| !item.is_badvalue())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_in_a_model_card_are_named() {
        let cases = [
            ("title: Mail: safe or not", "not YAML"),
            ("- a list", "keys and values"),
            ("license: research terms", "`license`"),
            ("tags: [email, 2006]", "`tags`"),
            ("datasets: [TREC 2006]", "`datasets`"),
            ("language: English", "`language`"),
            ("model-index: [{name: m, results: [{task: {type: t}}]}]", "`dataset.type`"),
        ];
        for (header, expected) in cases {
            let error = check_model(&format!("---\n{header}\n---\n")).unwrap_err();
            assert!(error.to_string().contains(expected), "{header}: {error}");
        }
        assert!(check_model("# No header\n").is_err());
        check_model("---\r\nlanguage: en\r\ntags: [email]\r\n---\r\n").unwrap();
    }

    #[test]
    fn the_space_card_passes_and_a_long_description_does_not() {
        let card = include_str!("../../../../xtask/space/README.md");
        check_space(card).unwrap();
        let long = card.replace("Is this mail", "Is this message that I was sent today");
        assert!(check_space(&long).unwrap_err().to_string().contains("short_description"));
    }
}
