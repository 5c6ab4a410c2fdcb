//! SARIF 2.1.0.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Located, Report, Reviewed, Trouble, text};
use crate::rules::{Rule, Severity};

pub fn document(report: &Report) -> Value {
    let rules: BTreeMap<&str, &Rule> =
        report.findings().map(|(_, found)| found.judged.finding.rule).map(|rule| (rule.id, rule)).collect();
    let notes = text::notes(report).map(|note| json!({"level": "note", "message": {"text": note}}));
    let notifications: Value = report.errors.iter().map(notification).chain(notes).collect();
    let mut document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "syncguard",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_values().map(descriptor).collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.errors.is_empty(),
                "toolExecutionNotifications": notifications,
            }],
        }],
    });
    // `json!` would copy them all.
    document["runs"][0]["results"] = report.findings().map(|(object, found)| result(object, found)).collect();
    document
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Deny => "error",
        Severity::Warn => "warning",
        Severity::Audit | Severity::Off => "note",
    }
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.explanation, "markdown": rule.explanation},
        "defaultConfiguration": {"enabled": rule.default != Severity::Off, "level": level(rule.default)},
    })
}

fn result(object: &Reviewed, found: &Located) -> Value {
    let name = format!("{}/{}/{}", object.kind.name(), object.namespace, object.name);
    let mut location = json!({"logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}]});
    if let Some(at) = &found.location {
        location["physicalLocation"] = json!({
            "artifactLocation": {"uri": uri(&at.file)},
            "region": {"startLine": at.line, "startColumn": at.column},
        });
    }
    let mut result = json!({
        "ruleId": found.judged.finding.rule.id,
        "level": level(found.judged.severity),
        "message": {"text": found.message(object)},
        "locations": [location],
    });
    if let Some(exemption) = &found.judged.exemption {
        let kind = if exemption.source == "annotation" { "inSource" } else { "external" };
        result["suppressions"] = json!([{"kind": kind, "justification": exemption.reason}]);
    }
    result
}

fn notification(error: &Trouble) -> Value {
    let mut place = json!({"artifactLocation": {"uri": uri(&error.file)}});
    if let Some(line) = error.line {
        place["region"] = json!({"startLine": line});
    }
    json!({"level": "error", "message": {"text": error.message}, "locations": [{"physicalLocation": place}]})
}

fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    path.bytes().fold(scheme.to_owned(), |mut uri, byte| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(byte.into());
        } else {
            uri += &format!("%{byte:02X}");
        }
        uri
    })
}
