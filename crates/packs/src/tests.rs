use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::{TempDir, tempdir};

use crate::{Index, pack, unpack};

/// A folder, and the packs that its latest index needs.
struct Saved {
    folder: TempDir,
    packs: TempDir,
    index: Option<Index>,
    count: usize,
}

impl Saved {
    fn new() -> Self {
        Self {
            folder: tempdir().unwrap(),
            packs: tempdir().unwrap(),
            index: None,
            count: 0,
        }
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The size of the new pack, if there is one.
    fn save(&mut self) -> Option<u64> {
        let id = (self.count + 1).to_string();
        let target = self.packs.path().join(&id);
        let index = pack(
            self.folder.path(),
            self.index.as_ref(),
            (&id, &target),
            1 << 30,
        );
        let index = index.unwrap()?;
        for old in fs::read_dir(&self.packs).unwrap().flatten() {
            if index.packs().all(|needed| old.file_name() != needed) {
                fs::remove_file(old.path()).unwrap();
            }
        }
        (self.index, self.count) = (Some(index), self.count + 1);
        Some(target.metadata().unwrap().len())
    }

    /// Goes on in a restored folder, which must equal the last.
    fn move_elsewhere(&mut self) {
        let mut index = Index::read(&self.packs.path().join(self.count.to_string())).unwrap();
        let folder = tempdir().unwrap();
        unpack(&mut index, self.packs.path(), folder.path()).unwrap();
        assert_eq!(describe(folder.path()), describe(self.folder.path()));
        (self.folder, self.index) = (folder, Some(index));
    }
}

fn describe(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let (path, status) = (entry.path(), entry.metadata().unwrap());
        let description = if status.is_dir() {
            format!("{:?}", describe(&path))
        } else if status.is_symlink() {
            format!("{:?}", fs::read_link(&path).unwrap())
        } else {
            let mut start = [0; 4096];
            File::open(&path).unwrap().read_at(&mut start, 0).unwrap();
            format!("{:?}", (start, status.len(), status.modified().unwrap()))
        };
        all.insert(
            entry.file_name().into(),
            format!("{:o} {description}", status.mode()),
        );
    }
    all
}

#[test]
fn only_what_changed_is_saved_again() {
    let mut saved = Saved::new();
    fs::write(saved.path("large"), vec![7; 1 << 20]).unwrap();
    assert!(saved.save().unwrap() > 1 << 20);
    assert_eq!(saved.save(), None);
    saved.move_elsewhere();
    assert_eq!(saved.save(), None);
    for number in 0..70 {
        fs::write(saved.path(number.to_string()), "small").unwrap();
        assert!(saved.save().unwrap() < 20_000);
        assert!(saved.index.as_ref().unwrap().packs().count() <= 32);
    }
    saved.move_elsewhere();
}

#[test]
fn a_rewrite_of_the_same_size_right_after_a_save_is_noticed() {
    let mut saved = Saved::new();
    for digit in 0..10 {
        fs::write(saved.path("a"), digit.to_string()).unwrap();
        assert!(saved.save().is_some());
    }
    saved.move_elsewhere();
}

#[test]
fn links_holes_and_odd_names_come_back_and_nothing_outside_is_read() {
    let (mut saved, outside) = (Saved::new(), tempdir().unwrap());
    fs::write(outside.path().join("secret"), "canary").unwrap();
    symlink(outside.path(), saved.path("folder")).unwrap();
    symlink(outside.path().join("secret"), saved.path("file")).unwrap();
    fs::write(
        saved.path(OsStr::from_bytes(b"\xff%41\n\xe8\xa1\xa8")),
        "odd",
    )
    .unwrap();
    let sparse = File::create(saved.path("sparse")).unwrap();
    sparse.write_all_at(b"middle", 1 << 32).unwrap();
    sparse.set_len(1 << 33).unwrap();

    assert!(saved.save().unwrap() < 1 << 20);
    saved.move_elsewhere();

    let (restored, mut middle) = (File::open(saved.path("sparse")).unwrap(), [0; 6]);
    restored.read_exact_at(&mut middle, 1 << 32).unwrap();
    assert_eq!(&middle, b"middle");
    let pack = fs::read(saved.packs.path().join("1")).unwrap();
    assert!(!String::from_utf8_lossy(&pack).contains("canary"));
}

#[test]
fn many_links_to_one_file_cannot_fill_the_disk() {
    let saved = Saved::new();
    fs::write(saved.path("0"), vec![1; 100_000]).unwrap();
    for number in 1..50 {
        fs::hard_link(saved.path("0"), saved.path(number.to_string())).unwrap();
    }
    let target = saved.packs.path().join("1");
    let error = pack(saved.folder.path(), None, ("1", &target), 250_000).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::FileTooLarge);
    assert!(target.metadata().unwrap().len() <= 250_000);
}

#[test]
fn long_paths_cannot_fill_the_servers_memory() {
    let saved = Saved::new();
    let deep = saved.path(vec!["长".repeat(80); 16].join("/"));
    fs::create_dir_all(&deep).unwrap();
    for number in 0..12_000 {
        File::create(deep.join(number.to_string())).unwrap();
    }
    let target = saved.packs.path().join("1");
    let error = pack(saved.folder.path(), None, ("1", &target), u64::MAX).unwrap_err();
    assert_eq!(error.to_string(), "the files' paths take more than 128 MiB");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_series_of_changes_is_restored(
        steps in prop::collection::vec((0..9_u8, "[ab](/[ab]){0,2}", 0..3000_usize), 1..40),
    ) {
        let mut saved = Saved::new();
        for (action, name, size) in steps {
            let path = saved.path(name);
            // Many steps do not apply to what is there.
            let _ = match action {
                0 | 1 => fs::write(path, vec![action; size]),
                2 => fs::create_dir_all(path),
                3 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(path)),
                4 => symlink(format!("missing/{size}"), path),
                5 => fs::set_permissions(path, Permissions::from_mode(0o750)),
                6 => fs::rename(path, saved.path("b")),
                _ => {
                    saved.save();
                    if action == 8 {
                        saved.move_elsewhere();
                    }
                    Ok(())
                }
            };
        }
        saved.save();
        saved.move_elsewhere();
    }
}
