//! One output on its way to becoming an artifact: copied out, checked, and hashed.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use fumehood_content::Report;
use fumehood_types::Digest;
use sha2::{Digest as _, Sha256};

use super::Checker;
use crate::Error;
use crate::disk::{ScratchFile, blocking};

pub(super) struct Candidate {
    pub report: Report,
    /// What a person downloads.
    pub content: ScratchFile,
    /// What the code wrote, if the check made the content differ.
    pub original: Option<(ScratchFile, Digest)>,
    pub thumbnail: Option<ScratchFile>,
    pub size_bytes: u64,
    pub sha256: String,
}

impl Candidate {
    /// The check reads a copy, so that what was checked is what is stored.
    pub async fn prepare(
        checker: &mut Checker,
        name: &str,
        source: io::Take<File>,
        scratch: PathBuf,
        preview_bytes: u64,
    ) -> Result<Self, Error> {
        let ([original, replacement, thumbnail], files, digest) =
            blocking(move || copy_out(source, &scratch)).await?;
        let report = checker.check(name, preview_bytes, files).await?;
        let (content, (size_bytes, sha256), original) = if report.replaced {
            let (path, (size_bytes, sha256)) = (replacement.path().to_owned(), digest);
            let original = (original, Digest { size_bytes, sha256 });
            (
                replacement,
                blocking(move || digest_of(&path)).await?,
                Some(original),
            )
        } else {
            (original, digest, None)
        };
        Ok(Self {
            thumbnail: report.has_thumbnail.then_some(thumbnail),
            report,
            content,
            original,
            size_bytes,
            sha256,
        })
    }
}

/// The size, and the hash in hexadecimal.
type Digested = (u64, String);

fn copy_out(
    mut source: impl Read,
    scratch: &Path,
) -> io::Result<([ScratchFile; 3], [File; 3], Digested)> {
    let (original, mut copy) = ScratchFile::create(scratch)?;
    io::copy(&mut source, &mut copy)?;
    let (replacement, replacement_file) = ScratchFile::create(scratch)?;
    let (thumbnail, thumbnail_file) = ScratchFile::create(scratch)?;
    let (read_only, digest) = (File::open(original.path())?, digest_of(original.path())?);
    Ok((
        [original, replacement, thumbnail],
        [read_only, replacement_file, thumbnail_file],
        digest,
    ))
}

pub(crate) fn digest_of(path: &Path) -> io::Result<Digested> {
    let mut hash = Sha256::new();
    let size_bytes = io::copy(
        &mut io::BufReader::with_capacity(1 << 16, File::open(path)?),
        &mut hash,
    )?;
    Ok((size_bytes, hex::encode(hash.finalize())))
}
