//! Runs the user's `helm template` several times with the same input.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, bail, ensure};
use tempfile::NamedTempFile;

use crate::patterns::learn::{NAMESPACE, Redactor, Render};
use crate::text::quoted;

pub struct Helm {
    program: PathBuf,
    chart: String,
    flags: Vec<String>,
    repository: Option<String>,
    redactor: Redactor,
    /// Copies of values that can be read only once, such as standard input.
    copies: Vec<NamedTempFile>,
}

impl Helm {
    pub fn new(program: PathBuf, chart: String, flags: Vec<String>) -> anyhow::Result<Self> {
        let repository =
            chart.starts_with("oci://").then(|| Some(chart.rsplit_once('/')?.0.to_owned())).flatten();
        let mut helm = Self {
            program,
            chart,
            flags: Vec::new(),
            repository,
            redactor: Redactor::default(),
            copies: Vec::new(),
        };
        helm.redactor.add_url(&helm.chart);
        let mut flags = flags.into_iter();
        while let Some(word) = flags.next() {
            let (flag, attached) = split_flag(&word);
            match flag {
                "--name-template" | "--generate-name" | "-g" | "--output-dir" => {
                    bail!("{flag} cannot be used: learn chooses the release names and reads Helm's output")
                }
                "--id" | "--no-wait" | "--helm" => bail!("{flag} must come before the flags for Helm"),
                "-f" | "--values" | "--repo" | "--password" | "--kube-token" => {}
                _ if flag.starts_with("--set") => {}
                _ => {
                    helm.flags.push(word);
                    continue;
                }
            }
            let value = attached.map(str::to_owned).or_else(|| flags.next());
            let value = helm.note(flag, value.with_context(|| format!("{} needs a value", quoted(flag)))?)?;
            helm.flags.extend([flag.to_owned(), value]);
        }
        Ok(helm)
    }

    /// Learns what is secret in a flag's value, and returns the value to pass on.
    fn note(&mut self, flag: &str, value: String) -> anyhow::Result<String> {
        match flag {
            "-f" | "--values" => {
                let paths = value.split(',').map(|path| self.values_file(path));
                return Ok(paths.collect::<anyhow::Result<Vec<_>>>()?.join(","));
            }
            "--repo" => {
                self.redactor.add_url(&value);
                self.repository = Some(value.clone());
            }
            "--set-file" => {
                for (_, path) in value.split(',').filter_map(|pair| pair.split_once('=')) {
                    ensure!(
                        Path::new(path).is_file(),
                        "--set-file needs a regular file: the chart is rendered several times"
                    );
                    self.redactor.add_text(&std::fs::read_to_string(path).unwrap_or_default());
                }
            }
            "--password" | "--kube-token" => self.redactor.add_text(&value),
            _ => self.redactor.add_assignments(&value),
        }
        Ok(value)
    }

    fn values_file(&mut self, path: &str) -> anyhow::Result<String> {
        if path.contains("://") {
            self.redactor.add_url(path);
            return Ok(path.to_owned());
        }
        let mut bytes = Vec::new();
        let read = match path {
            "-" => std::io::stdin().read_to_end(&mut bytes),
            _ => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
        };
        read.with_context(|| format!("cannot read the values in {}", quoted(path)))?;
        self.redactor.add_values_file(&String::from_utf8_lossy(&bytes));
        if path != "-" && !path.starts_with("/dev/") && Path::new(path).is_file() {
            return Ok(path.to_owned());
        }
        let mut copy = NamedTempFile::new().context("cannot make a temporary file")?;
        copy.write_all(&bytes).context("cannot write a temporary file")?;
        let path = copy.path().to_string_lossy().into_owned();
        self.copies.push(copy);
        Ok(path)
    }

    pub fn repository(&self) -> Option<&str> {
        self.repository.as_deref()
    }

    /// A guess, for when a post-renderer has dropped Helm's comments.
    pub fn chart_name(&self) -> Option<&str> {
        Path::new(&self.chart).file_name()?.to_str()
    }

    pub fn render(&self, release: &str, zone: &str) -> anyhow::Result<Render> {
        let output = Command::new(&self.program)
            // The user's own --namespace comes later, and wins.
            .args(["template", "--namespace", NAMESPACE, release, &self.chart])
            .args(&self.flags)
            .env("TZ", zone)
            .stdin(Stdio::null())
            .output()
            .with_context(|| {
                format!("cannot run {}; install Helm or pass --helm", quoted(&self.program.to_string_lossy()))
            })?;
        let message = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "helm template failed:\n{}", self.redactor.redact(&message));
        Render::parse(&String::from_utf8_lossy(&output.stdout))
            .map_err(|error| anyhow!("Helm's output is not YAML: {error}"))
    }
}

/// A flag's name, and the value in `--flag=value` or `-fvalue`.
fn split_flag(word: &str) -> (&str, Option<&str>) {
    match (word.strip_prefix("-f"), word.split_once('=')) {
        (Some(value), _) if !value.is_empty() => ("-f", Some(value.strip_prefix('=').unwrap_or(value))),
        (_, Some((flag, value))) if flag.starts_with("--") => (flag, Some(value)),
        _ => (word, None),
    }
}
