//! Gauges for the objects in the cluster, worked out when they are scraped.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::ConstGauge;

use super::Shared;

/// Bounds the series that name an Application. The soonest expiries come first.
const MOST_SERIES: usize = 1000;

pub struct Gauges(pub Arc<Shared>);

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gauges")
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let fleet = self.0.fleet();
        let findings = fleet.objects.values().flat_map(|tracked| &tracked.findings);
        let findings = count(findings.map(|(rule, severity)| [*rule, severity.name()]));
        write(
            &mut encoder,
            "object_findings",
            "Findings in the objects that are in the cluster",
            ["rule", "severity"],
            findings,
        )?;

        let patterns = fleet.charts.values().flat_map(|charted| &charted.patterns);
        let patterns = count(patterns.map(|applied| [applied.id.as_str(), applied.tier.name()]));
        write(
            &mut encoder,
            "pattern_applications",
            "Applications that have a pattern applied",
            ["pattern", "tier"],
            patterns,
        )?;

        let mut expiries: Vec<_> = (fleet.charts.iter())
            .filter_map(|((namespace, name), charted)| {
                Some(([namespace.as_str(), name], charted.expires?.as_second()))
            })
            .collect();
        expiries.sort_by_key(|(_, expires)| *expires);
        let help = "When the certificates that an Application's ignore rules hold expire";
        write(
            &mut encoder,
            "frozen_certificate_expiry_timestamp_seconds",
            help,
            ["app_namespace", "application"],
            expiries,
        )?;

        let loops = fleet.charts.iter().flat_map(|((namespace, name), charted)| {
            charted.looping.iter().map(move |id| [namespace.as_str(), name, &id.kind, &id.name])
        });
        let labels = ["app_namespace", "application", "kind", "resource"];
        write(
            &mut encoder,
            "sync_loops",
            "Resources that keep going OutOfSync with no change",
            labels,
            count(loops),
        )
    }
}

fn count<Key: Ord>(keys: impl Iterator<Item = Key>) -> BTreeMap<Key, i64> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn write<'a, const N: usize>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    labels: [&str; N],
    series: impl IntoIterator<Item = ([&'a str; N], i64)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
    for (values, value) in series.into_iter().take(MOST_SERIES) {
        // Tenants write the status that names resources.
        let plain = |text: &str| {
            text.chars()
                .take(253)
                .map(|c| if c.is_ascii_graphic() && !"\"\\".contains(c) { c } else { '_' })
                .collect()
        };
        let labels: Vec<(&str, String)> = labels.into_iter().zip(values.map(plain)).collect();
        ConstGauge::new(value).encode(family.encode_family(&labels)?)?;
    }
    Ok(())
}
