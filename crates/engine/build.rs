//! Lists the guest programs and compiles the guest library, so that each is embedded in the binary.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let guest = Path::new(&env::var("CARGO_MANIFEST_DIR")?)
        .join("../../guest")
        .canonicalize()?;
    println!("cargo::rerun-if-changed={}", guest.display());
    let out = PathBuf::from(env::var("OUT_DIR")?);
    compile_library(&guest.join("native"), &out.join("libfumehood.so"))?;
    let mut sources = Vec::new();
    find_sources(&guest, &mut sources)?;
    sources.sort();
    let mut list = String::from("&[\n");
    for source in &sources {
        let name = source.strip_prefix(&guest)?.to_string_lossy();
        writeln!(
            list,
            "({name:?}, include_str!({:?})),",
            source.to_string_lossy()
        )?;
    }
    fs::write(out.join("guest.rs"), list + "]")?;
    Ok(())
}

/// It is linked against no C library, so that it loads beside whichever one a template has.
fn compile_library(folder: &Path, library: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut compiler = cc::Build::new().try_get_compiler()?.to_command();
    let status = compiler
        .args(["-O2", "-s", "-shared", "-nostdlib", "-fno-stack-protector"])
        .args(["-fvisibility=hidden", "-Wl,-Bsymbolic", "-o"])
        .arg(library)
        .args(["workspace.c", "listings.c", "walkers.c", "folders.c"].map(|it| folder.join(it)))
        .status()?;
    if !status.success() {
        return Err(format!("the C compiler failed on {}", folder.display()).into());
    }
    Ok(())
}

fn find_sources(folder: &Path, sources: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with("node_modules") {
            find_sources(&path, sources)?;
        } else if path.ends_with("LICENSE")
            || path.extension().is_some_and(|extension| {
                extension == "py" || extension == "js" || extension == "sh" || extension == "bash"
            })
        {
            sources.push(path);
        }
    }
    Ok(())
}
