//! The templates that a caller may use.

use fumehood_types::TemplateInfo;

use crate::{Caller, Error, Service};

impl Service {
    /// Those that one of the caller's profiles allows. As for profiles, any role may ask.
    pub async fn templates(&self, caller: &Caller) -> Result<Vec<TemplateInfo>, Error> {
        let mut templates = self.engine.list_templates().await?;
        templates.retain(|template| {
            self.profiles.all().any(|profile| {
                caller.require_profile(&profile.name).is_ok()
                    && profile.choose_template(Some(&template.name)).is_ok()
            })
        });
        Ok(templates)
    }
}
