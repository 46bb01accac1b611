//! The profiles and templates that a caller may use.

use std::sync::Arc;

use fumehood_engine::{Engine, LiveTemplate};
use fumehood_policy::{NameRules, Profile, ProfileReport};
use fumehood_types::{Language, Owner, Role, TemplateInfo, TemplatePackages, msg};

use crate::access::Access;
use crate::scope::Scope;
use crate::{Caller, Error, ServiceSettings};

pub struct Catalog {
    pub(crate) engine: Arc<Engine>,
    pub(crate) settings: Arc<ServiceSettings>,
    pub(crate) access: Arc<Access>,
}

/// What runs under a profile can count on, for protocols that have a route for it.
pub struct Offer {
    /// Of the profile's usual template.
    pub packages: TemplatePackages,
    /// `*` stands for any module.
    pub python_imports: Vec<String>,
    pub javascript_imports: Vec<String>,
}

impl Catalog {
    /// What a request with these names gets.
    pub async fn choose(
        &self,
        caller: &Caller,
        profile: Option<&str>,
        template: Option<&str>,
    ) -> Result<(Arc<Profile>, Arc<LiveTemplate>), Error> {
        let profile = self.access.profile_for(caller, profile)?;
        let template = self.engine.template(profile.choose_template(template)?);
        Ok((Arc::clone(profile), template.await?))
    }

    /// For work outside a session.
    pub(crate) async fn scope(
        &self,
        caller: &Caller,
        owner: Owner,
        conversation: Option<String>,
        profile: Option<&str>,
        template: Option<&str>,
    ) -> Result<Scope, Error> {
        let (profile, template) = self.choose(caller, profile, template).await?;
        Ok(Scope {
            caller: caller.clone(),
            owner,
            conversation,
            session: None,
            run: None,
            profile,
            template,
        })
    }

    /// Any role may ask: an approver and an auditor need to know as well.
    pub fn profile_reports(&self, caller: &Caller) -> Vec<ProfileReport> {
        let kept = self.settings.retention.kept();
        self.usable(caller).map(|it| it.report(&kept)).collect()
    }

    pub fn profile_report(&self, caller: &Caller, name: &str) -> Result<ProfileReport, Error> {
        let found = self.usable(caller).find(|profile| profile.name == name);
        let report = found.map(|profile| profile.report(&self.settings.retention.kept()));
        report.ok_or_else(|| Error::NotFound(msg!("service-no-profile", name)))
    }

    /// Those that one of the caller's profiles allows. As for profiles, any role may ask.
    pub async fn templates(&self, caller: &Caller) -> Result<Vec<TemplateInfo>, Error> {
        let mut templates = self.engine.list_templates().await?;
        templates.retain(|template| {
            let mut usable = self.usable(caller);
            usable.any(|profile| profile.choose_template(Some(&template.name)).is_ok())
        });
        Ok(templates)
    }

    pub async fn offer(&self, caller: &Caller, profile: &str) -> Result<Offer, Error> {
        caller.require(Role::Run)?;
        let (profile, template) = self.choose(caller, Some(profile), None).await?;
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

    fn usable(&self, caller: &Caller) -> impl Iterator<Item = &Arc<Profile>> {
        let all = self.access.profiles.all();
        all.filter(|profile| caller.require_profile(&profile.name).is_ok())
    }
}
