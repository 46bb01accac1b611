//! Tells a fault of the template from a fault of the code. Only a failed run comes here.

use fumehood_engine::Depth;
use fumehood_types::{RunResult, Status, msg};

use super::Plan;
use crate::Error;

/// How a missing or cut file shows. These only decide whether the template is examined.
const SYMPTOMS: [&str; 7] = [
    "ModuleNotFoundError",
    "ImportError",
    "Cannot find module",
    "Cannot find package",
    "command not found",
    "error while loading shared libraries",
    "No such file or directory: '/opt/template",
];

pub(super) async fn explain_result(plan: &Plan, result: &mut RunResult) {
    let Some(error) = result
        .error
        .as_mut()
        .filter(|_| result.status == Status::Error)
    else {
        return;
    };
    let texts = [&error.name, &error.message, &result.stderr];
    let is_suspect = SYMPTOMS
        .iter()
        .any(|symptom| texts.iter().any(|text| text.contains(symptom)));
    if is_suspect && let Some(damage) = plan.scope.template.find_damage(Depth::Full).await {
        let name = &plan.scope.template.name;
        let advice = if plan.place.is_some() {
            msg!("template-reset-session")
        } else {
            msg!("template-run-again")
        };
        "TemplateDamaged".clone_into(&mut error.name);
        let message = msg!("template-damaged-in-run", name, damage, advice);
        (error.message, error.message_ref) = message.into_fields();
    }
}

/// For a sandbox that could not start.
pub(super) async fn explain_error(plan: &Plan, error: Error) -> Error {
    let template = &plan.scope.template;
    if matches!(error, Error::Internal(_))
        && let Some(damage) = template.find_damage(Depth::Full).await
    {
        let name = &template.name;
        return Error::Unavailable(msg!("template-cannot-run", name, damage));
    }
    error
}
