//! Lists the migrations, so that each is embedded. sqlx's macro for this would build sqlx, tokio,
//! rustls and SQLite a second time.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=migrations");
    let mut names = Vec::new();
    for entry in fs::read_dir("migrations")? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    let mut list = String::from("[\n");
    for stem in names.iter().filter_map(|name| name.strip_suffix(".sql")) {
        let (version, description) = stem
            .split_once('_')
            .ok_or("a migration is named VERSION_DESCRIPTION.sql")?;
        let version: i64 = version.parse()?;
        let description = description.replace('_', " ");
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/migrations/{stem}.sql")"#);
        writeln!(list, "({version}, {description:?}, include_str!({path})),")?;
    }
    let output = Path::new(&env::var("OUT_DIR")?).join("migrations.rs");
    Ok(fs::write(output, list + "]")?)
}
