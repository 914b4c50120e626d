use phishcheck_report::ModelCard;
use yaml_rust2::{Yaml, YamlLoader};

use crate::fixture::FIXTURE;

fn card() -> ModelCard<'static> {
    ModelCard {
        name: "mail: \"safe\" # or not",
        model: FIXTURE.model.id(),
        hyperparameters: &[],
        manifest: Some(FIXTURE.corpus.manifest()),
        domain_credit: Some("Lists of <Example>"),
        evaluation: Some(&FIXTURE.evaluation),
    }
}

fn front_matter(markdown: &str) -> Yaml {
    let (yaml, _) = markdown.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
    YamlLoader::load_from_str(yaml).unwrap().remove(0)
}

#[test]
fn the_front_matter_is_yaml_with_the_holdouts_metrics_and_no_licence() {
    let header = front_matter(&card().markdown());
    let entry = &header["model-index"][0];
    assert_eq!(entry["name"].as_str(), Some(card().name));
    assert_eq!(entry["results"][0]["dataset"]["type"].as_str(), Some("binary"));
    let precision = &entry["results"][0]["metrics"][1];
    assert_eq!(
        (precision["type"].as_str(), precision["value"].as_f64()),
        (Some("precision"), Some(0.9375))
    );
    assert!(header["license"].is_badvalue());
}

#[test]
fn it_gives_credits_paths_and_weak_spots_but_no_mail() {
    let markdown = card().markdown();
    for expected in [
        r"A \<b\>\|\</b\> B",
        r"Lists of \<Example\>",
        "| modern validation | phishing | 1 | 0.00% | 0.00% | 0.00% | 100.00% |",
        "| n-grams |",
        "It flags 11.76% of 34 legitimate messages from field (binary).",
        "Adding the encoder to the n-grams gains little or nothing",
    ] {
        assert!(markdown.contains(expected), "{expected} is not in {markdown}");
    }
    assert!(!markdown.contains("Adding the n-grams"), "{markdown}");
    assert!(!markdown.contains("It misses") && !markdown.contains("xyzzy"));
}

#[test]
fn settings_stand_in_a_row_for_each_table() {
    let hyperparameters = [("shape.layers", "2"), ("int8", "true"), ("shape.width", "32")];
    let hyperparameters = &hyperparameters.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let markdown = ModelCard { hyperparameters, ..card() }.markdown();
    assert!(markdown.contains("| model | int8 = true |\n| shape | layers = 2, width = 32 |"));
}

#[test]
fn metrics_that_are_absent_or_another_models_are_not_claimed() {
    let borrowed = ModelCard { model: "another", ..card() }.markdown();
    assert!(borrowed.contains("These metrics are of another model"));
    assert!(front_matter(&borrowed)["model-index"].is_badvalue());
    assert!(ModelCard { evaluation: None, ..card() }.markdown().contains("not been evaluated"));
}
