//! What runs under a profile can count on, for protocols that have a route for it.

use fumehood_policy::NameRules;
use fumehood_types::{Language, Role, TemplatePackages};

use crate::{Caller, Error, Service};

pub struct Offer {
    /// Of the profile's usual template.
    pub packages: TemplatePackages,
    /// `*` stands for any module.
    pub python_imports: Vec<String>,
    pub javascript_imports: Vec<String>,
}

/// Holds nothing that needs a key.
pub struct Readiness {
    /// How many runs may execute at once.
    pub slots: usize,
    pub running: usize,
    pub waiting: usize,
    /// Of the profile's languages, those that can start now.
    pub languages: Vec<Language>,
    /// Whether that is all of them.
    pub is_complete: bool,
}

impl Service {
    pub async fn offer(&self, caller: &Caller, profile: &str) -> Result<Offer, Error> {
        caller.require(Role::Run)?;
        let profile = self.profile_for(caller, Some(profile))?;
        let template = self.engine.template(profile.choose_template(None)?).await?;
        let allowed = |language| -> Vec<String> {
            let NameRules { allowed, blocked } = profile.code.imports_in_force(language);
            let usable = allowed.into_iter().filter(|name| !blocked.contains(name));
            usable.collect()
        };
        Ok(Offer {
            packages: template.info().packages,
            python_imports: allowed(Language::Python),
            javascript_imports: allowed(Language::Javascript),
        })
    }

    pub async fn readiness(&self, profile: &str) -> Result<Readiness, Error> {
        let profile = self.profiles.get(Some(profile))?;
        let template = self.engine.template(profile.choose_template(None)?).await;
        let mut languages = profile.languages.clone();
        languages.retain(|language| {
            !self.is_draining()
                && template
                    .as_ref()
                    .is_ok_and(|template| template.check_language(*language).is_ok())
        });
        let (running, waiting) = self.queue.load();
        Ok(Readiness {
            slots: self.settings.concurrency.limits()[0],
            running,
            waiting,
            is_complete: languages == profile.languages,
            languages,
        })
    }
}
