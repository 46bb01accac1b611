//! Reviews code before it runs.

mod check;

use std::time::Duration;

use fumehood_policy::{CodeRules, Profile, Requirement};
use fumehood_review::Job;
use fumehood_types::{Finding, Language, PackageManager, PackageRequest};
use tokio::sync::Semaphore;

use crate::artifacts::Checker;
use crate::scope::Scope;
use crate::{Error, Service};

pub use check::{CheckRequest, CheckResult};

/// Each review has a worker, whose memory hostile source can fill.
static REVIEWS: Semaphore = Semaphore::const_new(4);
const LONGEST_WAIT: Duration = Duration::from_mins(1);

impl Service {
    /// Why the profile refuses this code. Called for every run and start-up script, before the queue.
    pub(crate) async fn review_code(
        &self,
        profile: &Profile,
        language: Language,
        code: &str,
    ) -> Result<Vec<Finding>, Error> {
        self.findings(&profile.code, language, code).await
    }

    /// Likewise, but the code may import the packages that its run asks for. It starts only once
    /// they are installed, and the package rules decide that.
    pub(crate) async fn review_run(
        &self,
        scope: &Scope,
        language: Language,
        code: &str,
        packages: Option<&PackageRequest>,
    ) -> Result<Vec<Finding>, Error> {
        let Some(packages) = packages.filter(|_| scope.profile.packages.allows_installs()) else {
            return self.review_code(&scope.profile, language, code).await;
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
        rules.follows_fastgpt = true;
        self.findings(&rules, language, code).await
    }

    /// What an approver should notice in code that the profile accepts. The same code must give
    /// the same findings, since they are part of what is approved.
    pub(crate) async fn advise_on_code(
        &self,
        _profile: &Profile,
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
        let job = Job {
            code: code.to_owned(),
            language,
            rules: rules.clone(),
        };
        if let Some(findings) = job.findings_on_sight() {
            return Ok(findings);
        }
        let turn = tokio::time::timeout(LONGEST_WAIT, REVIEWS.acquire()).await;
        let _turn = turn.map_err(|_| Error::Busy("too much code is waiting for review".into()))?;
        Checker::new(&self.engine).review(job).await
    }
}
