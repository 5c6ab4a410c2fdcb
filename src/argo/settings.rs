//! What syncguard reads from the `argocd-cm` ConfigMap.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::IgnoreRule;

pub const CONFIG_MAP: &str = "argocd-cm";
const SPLIT_PREFIX: &str = "resource.customizations.ignoreDifferences.";
const COMBINED_KEY: &str = "resource.customizations";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub global_rules: Vec<GlobalRule>,
    /// `annotation`, `label` or `annotation+label`; the default depends on the release.
    pub tracking_method: Option<String>,
    pub instance_label: Option<String>,
    /// Global projects add to what other projects permit.
    pub global_projects: Vec<String>,
}

/// An ignore rule that applies to every Application.
#[derive(Clone, Debug, PartialEq)]
pub struct GlobalRule {
    /// The ConfigMap key that holds it.
    pub key: String,
    pub rule: IgnoreRule,
}

impl Settings {
    pub fn has_global_projects(&self) -> bool {
        !self.global_projects.is_empty()
    }

    /// Entries that Argo CD could not read either are left out.
    pub fn from_config_map(data: &BTreeMap<String, String>) -> Self {
        let setting = |key: &str| data.get(key).filter(|value| !value.trim().is_empty()).cloned();
        Self {
            global_rules: global_rules(data),
            tracking_method: setting("application.resourceTrackingMethod"),
            instance_label: setting("application.instanceLabelKey"),
            global_projects: setting("globalProjects").map(|text| project_names(&text)).unwrap_or_default(),
        }
    }
}

fn project_names(global_projects: &str) -> Vec<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry {
        #[serde(default)]
        project_name: String,
    }

    let entries: Vec<Entry> = serde_saphyr::from_str(global_projects).unwrap_or_default();
    entries.into_iter().map(|entry| entry.project_name).collect()
}

fn global_rules(data: &BTreeMap<String, String>) -> Vec<GlobalRule> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Customization {
        ignore_differences: Option<String>,
    }

    let combined: BTreeMap<String, Option<Customization>> =
        data.get(COMBINED_KEY).and_then(|text| serde_saphyr::from_str(text).ok()).unwrap_or_default();
    let mut by_selector: BTreeMap<String, (&str, String)> = combined
        .into_iter()
        .filter_map(|(selector, entry)| Some((selector, (COMBINED_KEY, entry?.ignore_differences?))))
        .collect();
    // A split key replaces the combined entry for the same group and kind.
    for (key, text) in data {
        if let Some(suffix) = key.strip_prefix(SPLIT_PREFIX) {
            let selector = if suffix == "all" { "*/*".to_owned() } else { suffix.replace('_', "/") };
            by_selector.insert(selector, (key, text.clone()));
        }
    }
    by_selector
        .into_iter()
        .filter_map(|(selector, (key, text))| {
            let (group, kind) = selector.split_once('/').unwrap_or(("", &selector));
            let paths: IgnoreRule = serde_saphyr::from_str(&text).ok()?;
            let (name, namespace) = Default::default();
            let rule =
                IgnoreRule { group: group.to_owned(), kind: kind.to_owned(), name, namespace, ..paths };
            Some(GlobalRule { key: key.to_owned(), rule })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_keys_replace_the_combined_entry() {
        let combined = "apps/Deployment:\n  ignoreDifferences: 'jsonPointers: [/a]'\n\
                        '*.example.com/*':\n  ignoreDifferences: 'jsonPointers: [/b]'\nPod:\n  health.lua: x\n";
        let data = BTreeMap::from([
            (COMBINED_KEY.to_owned(), combined.to_owned()),
            (format!("{SPLIT_PREFIX}apps_Deployment"), "jsonPointers: [/c]".to_owned()),
            (format!("{SPLIT_PREFIX}all"), "jsonPointers: [/d]".to_owned()),
            (format!("{SPLIT_PREFIX}Secret"), "jsonPointers: [/e]".to_owned()),
            (format!("{SPLIT_PREFIX}Broken"), "jsonPointers: {".to_owned()),
        ]);
        let rules: Vec<_> = (Settings::from_config_map(&data).global_rules.iter())
            .map(|GlobalRule { rule, .. }| format!("{} {} {}", rule.group, rule.kind, rule.json_pointers[0]))
            .collect();
        assert_eq!(rules, ["*.example.com * /b", "* * /d", " Secret /e", "apps Deployment /c"]);
    }
}
