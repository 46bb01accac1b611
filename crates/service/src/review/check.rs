//! A review that is asked for, with nothing run.

use fumehood_types::{Finding, Language, Role};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Caller, Error, MAX_CODE_BYTES, Service};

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

impl Service {
    pub async fn check_code(
        &self,
        caller: &Caller,
        request: &CheckRequest,
    ) -> Result<CheckResult, Error> {
        caller.require(Role::Run)?;
        let profile = self.profile_for(caller, request.profile.as_deref())?;
        let language = request.language.unwrap_or_default();
        profile.check_language(language)?;
        if request.code.len() > MAX_CODE_BYTES {
            return Err(Error::TooLarge(
                "code is larger than the limit of 5 MiB. Upload data as a file instead".into(),
            ));
        }
        Ok(self
            .review_code(profile, language, &request.code)
            .await?
            .into())
    }
}
