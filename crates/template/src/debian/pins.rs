//! One exact Debian package, as apt names it and as a lock does.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pin {
    pub name: String,
    pub version: String,
    pub sha256: String,
}

impl Pin {
    /// Reads `'ADDRESS' NAME_VERSION_ARCHITECTURE.deb SIZE SHA256:HASH`, from `--print-uris`.
    pub fn parse_listing(line: &str) -> Option<Self> {
        let words: Vec<_> = line.rsplit_once('\'')?.1.split_whitespace().collect();
        let [file, _, hash] = words[..] else {
            return None;
        };
        let mut parts = file.split('_');
        Some(Self {
            name: parts.next()?.to_owned(),
            version: parts.next()?.replace("%3a", ":"),
            sha256: hash.strip_prefix("SHA256:")?.to_owned(),
        })
    }

    pub fn parse_lock(text: &str) -> Vec<Self> {
        let is_pin = |line: &&str| line.starts_with(|first: char| first.is_ascii_alphanumeric());
        let parse = |line: &str| {
            let (request, sha256) = line.split_once(" sha256:")?;
            let (name, version) = request.split_once('=')?;
            Some(Self {
                name: name.to_owned(),
                version: version.to_owned(),
                sha256: sha256.to_owned(),
            })
        };
        text.lines().filter(is_pin).filter_map(parse).collect()
    }

    pub fn request(&self) -> String {
        format!("{}={}", self.name, self.version)
    }

    pub fn line(&self) -> String {
        format!("{} sha256:{}\n", self.request(), self.sha256)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_with_an_epoch_survives_the_listing_and_the_lock() {
        let listed = "'file:/a b/x.deb' g++_4%3a12.2-3+b1_amd64.deb 1356 SHA256:0f";
        let pin = Pin::parse_listing(listed).unwrap();
        assert_eq!(pin.request(), "g++=4:12.2-3+b1");
        assert_eq!(
            Pin::parse_lock(&format!("# a=b sha256:c\n{}", pin.line())),
            [pin]
        );
    }
}
