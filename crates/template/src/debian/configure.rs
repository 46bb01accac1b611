//! Does what makes unpacked packages usable, in place of their maintainer scripts.

use std::collections::BTreeMap;
use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use fumehood_types::{Message, msg};

use crate::build::Place;
use crate::error::{Error, InCache};
use crate::system;
use crate::tree::Tree;

const LDCONFIG: &str = "/sbin/ldconfig";
const FIX: Message = msg!("template-fix-system");
const FONT_SETTINGS: (&str, &str) = (
    "etc/fonts/fonts.conf",
    "<fontconfig><dir>/usr/share/fonts</dir>\
     <cachedir prefix=\"xdg\">fontconfig</cachedir></fontconfig>\n",
);

/// Sends what packages put in `/bin` or `/lib` to `/usr`, which is what a sandbox is given.
pub(super) fn merge_usr(layer: &Tree) -> io::Result<()> {
    for name in ["bin", "sbin", "lib", "lib64"] {
        let folder = Path::new("usr").join(name);
        layer.create_folder(&folder)?;
        layer.link(name, folder)?;
    }
    Ok(())
}

pub(super) fn finish(
    tree: &Tree,
    scripts: &[String],
    links: &BTreeMap<PathBuf, PathBuf>,
    place: Place,
) -> Result<(), Error> {
    add_files(tree, scripts, links).in_cache(msg!("template-write-to"), tree.path())?;
    list_libraries(tree, place)?;
    list_graphviz_plugins(tree, place)
}

/// Without that list, `dot` knows no output format.
fn list_graphviz_plugins(tree: &Tree, place: Place) -> Result<(), Error> {
    let plugins = tree.locate(format!("usr/lib/{ARCH}-linux-gnu/graphviz"));
    let (Some(plugins), Some(dot)) = (plugins, tree.locate("usr/bin/dot")) else {
        return Ok(());
    };
    let mut command = system::command(tree, &dot);
    let output = place
        .runner
        .run(command.arg("-c").env("GVBINDIR", plugins))?;
    output.or_fail(msg!("template-list-plugins"), FIX)?;
    Ok(())
}

fn list_libraries(tree: &Tree, place: Place) -> Result<(), Error> {
    if !Path::new(LDCONFIG).exists() {
        return Ok(());
    }
    // With `-r` it reads and writes only beneath that folder, whoever runs it.
    let mut command = Command::new(LDCONFIG);
    command.args(["-i", "-r"]).arg(tree.path());
    let output = place.runner.run(&mut command)?;
    output.or_fail(msg!("template-list-libraries"), FIX)?;
    Ok(())
}

fn add_files(
    tree: &Tree,
    scripts: &[String],
    links: &BTreeMap<PathBuf, PathBuf>,
) -> io::Result<()> {
    for (link, target) in scripts.iter().flat_map(|script| alternatives(script)) {
        if tree.locate(target).is_some() && tree.locate(link).is_none() {
            tree.link(link, target)?;
        }
    }
    for (link, target) in links {
        tree.link(link, target)?;
    }
    let (path, settings) = FONT_SETTINGS;
    if tree.locate(path).is_none() {
        tree.write(path, 0o644, settings.as_bytes())?;
    }
    // Python's `ctypes.util.find_library` asks it. Ubuntu's is a script around the real one.
    let program = fs::read(format!("{LDCONFIG}.real")).or_else(|_| fs::read(LDCONFIG));
    if let (None, Ok(program)) = (tree.locate(LDCONFIG), program) {
        tree.write(LDCONFIG, 0o755, &program)?;
    }
    Ok(())
}

/// The links and targets that a script gives to `update-alternatives` in so many words.
fn alternatives(script: &str) -> Vec<(&str, &str)> {
    let code = script
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let words = code
        .flat_map(str::split_whitespace)
        .filter(|word| *word != "\\");
    let words: Vec<_> = words
        .map(|word| word.trim_matches(['"', '\'', ';']))
        .collect();
    let is_literal = |path: &str| path.starts_with('/') && !path.contains(['$', '`']);
    let named = words.windows(4).filter_map(|words| match *words {
        ["--install" | "--slave", link, _, target] => Some((link, target)),
        _ => None,
    });
    named
        .filter(|(link, target)| is_literal(link) && is_literal(target))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_literal_alternatives_are_taken() {
        let script = "# update-alternatives --install /a a /b 1\n\
            update-alternatives --quiet \\\n --install /usr/bin/x x \"/usr/bin/x-1\" 40 \\\n\
            --slave /usr/bin/y y /usr/bin/y-1\n\
            update-alternatives --install /usr/bin/$i $i $base/$i 1\n";
        let expected = [
            ("/usr/bin/x", "/usr/bin/x-1"),
            ("/usr/bin/y", "/usr/bin/y-1"),
        ];
        assert_eq!(alternatives(script), expected);
    }
}
