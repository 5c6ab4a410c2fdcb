//! The registry, and the examples that the rule reference shows.

use std::collections::HashSet;

use syncguard::rules::{self, Severity};

use crate::scene::{Scene, Silent};

#[test]
fn each_bad_example_raises_its_rule_with_a_whole_message() {
    for rule in rules::all() {
        let findings = Scene::from_example(rule.bad).findings(rule.id);
        assert!(!findings.is_empty(), "{}", rule.id);
        for finding in findings {
            assert!(!finding.path.0.is_empty(), "{finding:?}");
            assert!(!finding.problem.is_empty() && !finding.fix.is_empty(), "{finding:?}");
        }
    }
}

/// They are shown as `PROBLEM. Fix: FIX.`
#[test]
fn problems_and_fixes_are_lower_case_clauses() {
    // This one ends with the pattern's remedy, which is a sentence.
    for rule in rules::all().filter(|rule| rule.id != "chart-loops") {
        for finding in Scene::from_example(rule.bad).findings(rule.id) {
            for text in [&finding.problem, &finding.fix] {
                let starts_with_a_name = ["Argo CD", "Helm"].iter().any(|name| text.starts_with(name));
                assert!(starts_with_a_name || !text.starts_with(char::is_uppercase), "{text}");
                let mut prose = text.split('`').step_by(2);
                assert!(!prose.any(|words| words.contains(". ")) && !text.ends_with(['.', '?']), "{text}");
            }
        }
    }
}

#[test]
fn each_good_example_satisfies_its_rule_and_raises_no_other() {
    for rule in rules::all() {
        let scene = Scene::from_example(rule.good);
        assert_eq!(scene.outcome(rule.id), Silent, "{}", rule.id);
        // Examples are excerpts, so what they leave out is no fault.
        assert_eq!(scene.into_fragment().reported(Severity::Warn), [""; 0], "{}", rule.id);
    }
}

#[test]
fn ids_are_unique_and_in_kebab_case() {
    let mut seen = HashSet::new();
    for rule in rules::all() {
        assert!(seen.insert(rule.id), "{} is registered twice", rule.id);
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
        assert!(rule.id.split('-').all(is_word), "{}", rule.id);
    }
}

#[test]
fn each_rule_is_described() {
    for rule in rules::all() {
        assert!(!rule.summary.contains('\n') && (10..=110).contains(&rule.summary.len()), "{}", rule.id);
        assert!(rule.explanation.len() > rule.summary.len() && !rule.checks.is_empty(), "{}", rule.id);
    }
}

#[test]
fn house_rules_share_a_prefix_and_are_off() {
    let by_prefix: Vec<&str> =
        rules::all().map(|rule| rule.id).filter(|id| id.starts_with("house-")).collect();
    assert_eq!(by_prefix, rules::house::RULES.iter().map(|rule| rule.id).collect::<Vec<_>>());
    assert!(rules::house::RULES.iter().all(|rule| rule.default == Severity::Off));
}
