//! The document is written by hand, so real responses are validated against it.

use std::collections::BTreeSet;

use super::*;

/// Two attached messages, so that `reported` and the optional facts have values.
const REPORT: &str = "From: ada@a.example\nSubject: Two\nContent-Type: multipart/mixed; boundary=r\n\n\
--r\nContent-Type: message/rfc822\n\nFrom: bo@b.example\nSubject: One\n\nSee you at ten.\n\
--r\nContent-Type: message/rfc822\n\nAuthentication-Results: mx.a.example; dmarc=fail\n\
From: cy@c.example\nTo: ada@a.example\nDate: Tue, 3 Mar 2026 08:14:00 +0000\nMessage-ID: <1@c.example>\n\
Content-Disposition: attachment; filename=a.pdf.exe\n\nMZ\n--r--\n";

/// Stricter than JSON Schema: a field that the document does not describe fails too.
fn validate_schema(document: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return validate_schema(document, document.pointer(&reference[1..]).unwrap(), value);
    }
    if let Some(parts) = schema["allOf"].as_array() {
        return validate_schema(document, &merge_object_schemas(document, parts), value);
    }
    let get_array = |key: &str| schema[key].as_array().into_iter().flatten();
    if get_array("oneOf").any(|choice| validate_schema(document, choice, value).is_ok()) {
        return Ok(());
    }
    let json_type = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_u64() => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let is_valid = (schema["type"] == json_type
        || get_array("type").any(|allowed| allowed == json_type))
        && (schema["enum"].is_null() || get_array("enum").any(|allowed| allowed == value))
        && (value.is_null()
            || get_array("required").all(|key| value.get(key.as_str().unwrap()).is_some()));
    if !is_valid {
        return Err(format!("{value} does not match {schema}"));
    }
    for item in value.as_array().into_iter().flatten() {
        validate_schema(document, &schema["items"], item)?;
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        validate_schema(document, &schema["properties"][key], field)
            .map_err(|error| format!("{key}: {error}"))?;
    }
    Ok(())
}

fn merge_object_schemas(document: &Value, parts: &[Value]) -> Value {
    let (mut required, mut properties) = (Vec::new(), serde_json::Map::new());
    for part in parts {
        let part = part["$ref"].as_str().map_or(part, |path| document.pointer(&path[1..]).unwrap());
        required.extend(part["required"].as_array().unwrap());
        properties.extend(part["properties"].as_object().unwrap().clone());
    }
    json!({ "type": "object", "required": required, "properties": properties })
}

#[tokio::test]
async fn every_response_matches_its_schema() {
    let (app, _directory) = create_app_with_profile();
    let router = app.router();
    let document = get("/openapi.json").send(&router).await.expect_json(200);
    let requests = [
        post_mail("/v1/classify?explain=true&details=true&source=a&index=0", PHISHING),
        post_mail("/v1/classify?explain", REPORT),
        post_json("/v1/classify/batch?details=true", json!([{ "subject": "Hello" }, {}])),
        post_mail("/v1/learn?label=unwanted", PHISHING),
        post_mail("/v1/forget", PHISHING),
        get("/v1/model"),
        get("/healthz"),
    ];
    let paths: BTreeSet<_> = requests.iter().map(|request| request.0.uri().path()).collect();
    assert!(
        document["paths"].as_object().unwrap().keys().map(String::as_str).collect::<BTreeSet<_>>()
            == paths
    );
    for request in requests {
        let operation =
            &document["paths"][request.0.uri().path()][request.0.method().as_str().to_lowercase()];
        let schema = &operation["responses"]["200"]["content"]["application/json"]["schema"];
        validate_schema(&document, schema, &request.send(&router).await.expect_json(200)).unwrap();
    }
    let health = &document["components"]["schemas"]["Health"];
    validate_schema(&document, health, &json!({ "status": "ok", "undescribed": 1 })).unwrap_err();
}
