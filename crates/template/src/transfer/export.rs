//! Writes a template to a file.

use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{Builder, EntryType};

use super::{CONTENTS, END, FORMAT, HEADER, Header, Platform};
use crate::error::{Error, OnFile};
use crate::locks::file_beside;
use crate::manifest::{self, Manifest};
use crate::members::{self, Kind, Member};
use crate::recipe::Recipe;
use crate::runner::Runner;
use crate::system::HOST_MOUNT;
use crate::{Templates, inventory, venv};

impl Templates {
    /// Compresses if `path` ends in `.gz` or `.tgz`. The file appears only once it is whole.
    pub fn export(&self, name: &str, path: &Path, cancel: &AtomicBool) -> Result<(), Error> {
        let unknown = || Error::unknown(name);
        let template = self.find_named(name)?.ok_or_else(unknown)?;
        let header = Header {
            format: FORMAT,
            recipe: Recipe::named(name).map(Recipe::folder_name),
            platform: Platform::needed_by(&template)?,
            manifest: Manifest::read(&template.dir)?.ok_or_else(unknown)?,
        };
        let file = file_beside(path)?;
        let runner = Runner::new(cancel);
        let output = BufWriter::new(file.as_file());
        let written = if path.extension().is_some_and(|it| it == "gz" || it == "tgz") {
            let output = GzEncoder::new(output, Compression::fast());
            write(output, &header, &template.dir, runner).and_then(GzEncoder::finish)
        } else {
            write(output, &header, &template.dir, runner)
        };
        let written = written.and_then(|mut output| output.flush());
        runner.check_cancelled()?;
        written
            .and_then(|()| file.persist(path)?.sync_all())
            .on_file("write", path)
    }
}

fn write<W: Write>(output: W, header: &Header, dir: &Path, runner: Runner) -> io::Result<W> {
    let mut archive = Builder::new(output);
    append_text(&mut archive, HEADER, &serde_json::to_vec_pretty(header)?)?;

    // What ties the template to this host is made again by the import.
    let python = &header.manifest.interpreter;
    let links = venv::links(&python.executable, python.series());
    let is_portable = |path: &Path, _| {
        let notes = [manifest::FILE_NAME, inventory::FILE_NAME];
        notes.iter().all(|note| path != Path::new(note))
            && links.iter().all(|(link, _)| link != path)
    };
    members::of_folder(dir, is_portable, &mut |mut member| {
        runner.stop_if_cancelled()?;
        member.path = Path::new(CONTENTS).join(member.path);
        append(&mut archive, member)
    })?;
    append_text(&mut archive, END, b"")?;
    archive.into_inner()
}

fn append_text(archive: &mut Builder<impl Write>, name: &str, mut text: &[u8]) -> io::Result<()> {
    let size = text.len() as u64;
    let member = Member {
        path: name.into(),
        mode: 0o644,
        modified: 0,
        kind: Kind::File(&mut text, size),
    };
    append(archive, member)
}

fn append(archive: &mut Builder<impl Write>, member: Member) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_mode(member.mode & 0o777);
    header.set_mtime(member.modified);
    header.set_size(0);
    header.set_uid(0);
    header.set_gid(0);
    match member.kind {
        Kind::Folder => {
            header.set_entry_type(EntryType::Directory);
            archive.append_data(&mut header, member.path, io::empty())
        }
        Kind::File(content, size) => {
            header.set_entry_type(EntryType::Regular);
            header.set_size(size);
            archive.append_data(&mut header, member.path, content.take(size))
        }
        Kind::Link(target) if !target.starts_with(HOST_MOUNT) => {
            header.set_entry_type(EntryType::Symlink);
            archive.append_link(&mut header, member.path, target)
        }
        Kind::Link(_) | Kind::HardLink(_) | Kind::Special => Ok(()),
    }
}
