//! Reads a package's `control` file, and dpkg's list of what is installed.

use std::collections::BTreeMap;

pub(super) struct Package {
    fields: BTreeMap<String, String>,
}

impl Package {
    /// Leaves out what dpkg knows of, but has not installed.
    pub fn parse_all(text: &str) -> Vec<Self> {
        let is_there = |package: &Self| {
            let status = package.field("Status");
            !package.name().is_empty() && (status.is_empty() || status.ends_with(" installed"))
        };
        text.split("\n\n")
            .map(Self::parse)
            .filter(is_there)
            .collect()
    }

    fn parse(stanza: &str) -> Self {
        let mut fields = BTreeMap::<String, String>::new();
        let mut current = "";
        for line in stanza.lines() {
            let mut value = line;
            if !line.starts_with([' ', '\t']) {
                (current, value) = line.split_once(':').unwrap_or_default();
            }
            let field = fields.entry(current.to_owned()).or_default();
            field.extend([value.trim(), "\n"]);
        }
        Self { fields }
    }

    fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", |value| value.trim())
    }

    pub fn name(&self) -> &str {
        self.field("Package")
    }

    /// Its own name, and the virtual ones that it provides.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let provided = self.field("Provides").split(',').filter_map(bare_name);
        [self.name()].into_iter().chain(provided)
    }

    /// For each dependency, the names of which any one will do.
    pub fn dependencies(&self) -> impl Iterator<Item = Vec<&str>> {
        let fields = ["Pre-Depends", "Depends"].map(|name| self.field(name));
        let groups = fields.into_iter().flat_map(|field| field.split(','));
        groups
            .map(|group| group.split('|').filter_map(bare_name).collect::<Vec<_>>())
            .filter(|names| !names.is_empty())
    }

    /// Each settings file, with the MD5 hash that it was shipped with.
    pub fn settings_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.field("Conffiles").lines().filter_map(|line| {
            let mut words = line.split_whitespace();
            words.next().zip(words.next())
        })
    }
}

/// Of `name:any (>= 1)`.
fn bare_name(relation: &str) -> Option<&str> {
    let name = relation.trim().split([' ', ':', '(']).next();
    name.filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installed_packages_are_read_with_their_relations() {
        let packages = Package::parse_all(
            "Package: a\nStatus: install ok installed\nProvides: v (= 1), w\n\
             Depends: b:any (>= 1:2) | c,\n d\nConffiles:\n /etc/a 0f\n /etc/b 1e obsolete\n\n\
             Package: gone\nStatus: deinstall ok config-files\n\n",
        );
        let [package] = &packages[..] else {
            panic!("{} packages", packages.len());
        };
        assert!(package.names().eq(["a", "v", "w"]));
        assert!(package.dependencies().eq([vec!["b", "c"], vec!["d"]]));
        assert!(
            package
                .settings_files()
                .eq([("/etc/a", "0f"), ("/etc/b", "1e")])
        );
    }
}
