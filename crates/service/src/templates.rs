//! The templates that a caller may use.

use fumehood_types::{DEFAULT_TEMPLATE, TemplateInfo};

use crate::{Caller, Error, Service};

impl Service {
    /// Fails while the default template, or the one that most runs get, is damaged. Otherwise
    /// counts the other damaged ones, which must not take the whole server out of service.
    pub fn check_templates(&self) -> Result<usize, Error> {
        let usual = self.profiles.standard().choose_template(None)?;
        let damaged = self.engine.damaged_templates();
        let count = damaged.len();
        match damaged
            .into_iter()
            .find(|(name, _)| name == DEFAULT_TEMPLATE || name == usual)
        {
            Some((_, error)) => Err(Error::Unavailable(error.to_string())),
            None => Ok(count),
        }
    }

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
