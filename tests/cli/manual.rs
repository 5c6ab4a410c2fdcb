//! The examples in the manual.

use syncguard::policy::Policy;

const PAGE: &str = include_str!("../../docs/configuration.md");

#[test]
fn the_policies_in_the_configuration_page_load() {
    let page = PAGE.replace("\r\n", "\n");
    let examples = page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let policies: Vec<_> = examples.filter(|example| !example.starts_with("metadata:")).collect();
    assert!(!policies.is_empty());
    for policy in policies {
        Policy::parse(policy.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{policy}"));
    }
}
