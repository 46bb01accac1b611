//! `[compat.opensandbox]`

use fumehood_service::Error;
use fumehood_types::err;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub profile: String,
    images: Vec<Image>,
    unlisted_images: Unlisted,
}

/// In a list, since a key of the settings cannot hold a dot or a capital.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Image {
    image: String,
    template: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Unlisted {
    /// The profile's own template.
    Default,
    Refuse,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            profile: "agent".into(),
            images: Vec::new(),
            unlisted_images: Unlisted::Default,
        }
    }
}

impl Settings {
    /// `None` is the profile's own. An entry without a tag stands for every tag.
    pub(super) fn template_for(&self, image: &str) -> Result<Option<String>, Error> {
        let tagged = image.split('@').next().unwrap_or(image);
        // A colon before a slash is a registry's port.
        let tag = tagged
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'));
        let found = [image, tagged, tag.map_or(tagged, |(name, _)| name)]
            .into_iter()
            .find_map(|name| self.images.iter().find(|entry| entry.image == name));
        if found.is_none() && self.unlisted_images == Unlisted::Refuse {
            return err!(Invalid, "adapter-unknown-image", image);
        }
        Ok(found.map(|entry| entry.template.clone()))
    }
}
