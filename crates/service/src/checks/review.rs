//! Reviews code before it runs.

use fumehood_policy::{CodeRules, Profile, Requirement};
use fumehood_review::ReviewJob;
use fumehood_types::{Finding, Language, PackageManager, PackageRequest, Role, msg};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Checker, Checks, LONGEST_WAIT};
use crate::bounds::check_code;
use crate::scope::Scope;
use crate::{Caller, Error};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckRequest {
    /// At most 5 MiB.
    pub code: String,
    pub language: Option<Language>,
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CheckResult {
    /// Whether the profile's review accepts the code.
    pub ok: bool,
    /// The first 50, in the order of the source.
    pub findings: Vec<Finding>,
}

impl From<Vec<Finding>> for CheckResult {
    fn from(findings: Vec<Finding>) -> Self {
        Self {
            ok: findings.is_empty(),
            findings,
        }
    }
}

impl Checks {
    /// A review that is asked for, with nothing run.
    pub async fn check_code(
        &self,
        caller: &Caller,
        request: &CheckRequest,
    ) -> Result<CheckResult, Error> {
        caller.require(Role::Run)?;
        let profile = self
            .access
            .profile_for(caller, request.profile.as_deref())?;
        let language = request.language.unwrap_or_default();
        profile.check_language(language)?;
        check_code(&request.code)?;
        let findings = self.findings(&profile.code, language, &request.code);
        Ok(findings.await?.into())
    }

    /// Why the profile refuses this code. It may import the packages that its run asks for, since
    /// it starts only once they are installed, and the package rules decide that.
    pub(crate) async fn review_run(
        &self,
        scope: &Scope,
        language: Language,
        code: &str,
        packages: Option<&PackageRequest>,
    ) -> Result<Vec<Finding>, Error> {
        let Some(packages) = packages.filter(|_| scope.profile.packages.allows_installs()) else {
            return self.findings(&scope.profile.code, language, code).await;
        };
        let wanted = packages
            .pip
            .iter()
            .filter_map(|text| Requirement::parse(PackageManager::Pip, text).ok());
        let mut rules = scope.profile.code.clone();
        for package in wanted.filter(|package| !scope.template.packages.contains_key(&package.name))
        {
            rules.python.imports.allowed.extend(package.module_names());
        }
        self.findings(&rules, language, code).await
    }

    /// Likewise, for code whose `main` will be called.
    pub(crate) async fn review_main(
        &self,
        profile: &Profile,
        language: Language,
        code: &str,
    ) -> Result<Vec<Finding>, Error> {
        let mut rules = profile.code.clone();
        rules.require_is_guarded = true;
        rules.allow_indirect_modules = true;
        self.findings(&rules, language, code).await
    }

    /// What an approver should notice in code that the profile accepts. The same code must give
    /// the same findings, since they are part of what is approved.
    pub(crate) async fn advise_on_code(
        &self,
        language: Language,
        code: &str,
    ) -> Result<Vec<Finding>, Error> {
        self.findings(&CodeRules::advisory(), language, code).await
    }

    async fn findings(
        &self,
        rules: &CodeRules,
        language: Language,
        code: &str,
    ) -> Result<Vec<Finding>, Error> {
        // Most runs end here, without a copy of their code.
        if !rules.are_in_force() {
            return Ok(Vec::new());
        }
        let job = ReviewJob {
            code: code.to_owned(),
            language,
            rules: rules.clone(),
        };
        if let Some(findings) = job.findings_on_sight() {
            return Ok(findings);
        }
        let turn = tokio::time::timeout(LONGEST_WAIT, self.turns.reviews.acquire()).await;
        let _turn = turn.map_err(|_| Error::Busy(msg!("run-review-busy")))?;
        Checker::new(&self.engine).review(job).await
    }
}
