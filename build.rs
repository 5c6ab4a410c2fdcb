//! Lists `patterns/*.yaml` for the catalogue, so that a new chart needs no Rust.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=patterns");
    let mut ids = Vec::new();
    for entry in fs::read_dir("patterns")? {
        if let Some(id) = entry?.file_name().to_str().and_then(|name| name.strip_suffix(".yaml")) {
            ids.push(id.to_owned());
        }
    }
    ids.sort();

    let mut list = String::from("&[\n");
    for id in ids {
        let path = format!("/patterns/{id}.yaml");
        writeln!(list, "({id:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))),")?;
    }
    list.push(']');
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("patterns.rs"), list)?;
    Ok(())
}
