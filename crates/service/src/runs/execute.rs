//! Gives admitted code its sandbox, runs it, and collects its files.

use fumehood_engine::{SandboxHandle, SandboxSpec};
use fumehood_types::Input;

use super::calls::CodeCalls;
use super::result::{Ending, Execution};
use super::{Plan, Runs};
use crate::Error;
use crate::admission::{Admitted, Code};
use crate::execution::{Environment, Executed, Hooks, Place, host_mounts};
use crate::scope::RunScope;

impl Runs {
    pub(super) async fn execute(
        &self,
        plan: &Plan,
        code: &Admitted<Code>,
    ) -> Result<Ending, Error> {
        let scope = &plan.scope;
        self.cluster.require_lease()?;
        if let Some((session, context)) = &plan.place {
            let open = session.open_for(scope, &code.files).await?;
            session.require_same_inputs(code)?;
            let inputs = session.info().inputs;
            let mut context = open.context(context).lock_owned().await;
            let (place, handle) = (Place::Context(&mut context), open.sandbox.handle());
            let running = self.run_in(plan, code, place, &handle, &open.environment);
            // A wait in any of a session's contexts stops them all.
            let mut executed = tokio::select! {
                executed = running => executed?,
                never = handle.follow_freezes(|is_frozen| plan.live.stand_aside(is_frozen)) => match never {},
            };
            executed
                .outcome
                .warnings
                .extend(session.save_or_warn().await);
            drop(context);
            return Ok(self.collect(plan, code, executed, inputs).await);
        }
        let spec = SandboxSpec {
            template: &scope.template,
            language: code.language,
            code: &code.source,
            limits: &code.limits,
            restrictions: scope.profile.restrictions,
        };
        let _here = self.cluster.fetch_files(&code.files).await?;
        // It must last until its files are collected.
        let mut sandbox = self.engine.acquire(spec).await?;
        let mounts = host_mounts(&scope.profile);
        sandbox.attach(plan.staged.clone(), mounts).await?;
        let handle = sandbox.handle();
        let connecting = self
            .executor
            .connect(scope, &handle, code.allow_network, None);
        let environment = connecting.await?;
        let place = Place::Own(&mut sandbox);
        let executed = self
            .run_in(plan, code, place, &handle, &environment)
            .await?;
        drop(environment);
        let inputs = plan.live.result().inputs.clone();
        Ok(self.collect(plan, code, executed, inputs).await)
    }

    async fn run_in(
        &self,
        plan: &Plan,
        code: &Admitted<Code>,
        place: Place<'_>,
        sandbox: &SandboxHandle,
        environment: &Environment,
    ) -> Result<Executed, Error> {
        let calls = CodeCalls::new(self, plan, code, sandbox);
        let hooks = Hooks {
            listener: &|output| plan.live.add_output(output),
            cancel: &plan.live.cancel,
            tools: Some(&calls),
        };
        environment.run(code, place, hooks).await
    }

    async fn collect(
        &self,
        plan: &Plan,
        code: &Code,
        executed: Executed,
        inputs: Vec<Input>,
    ) -> Ending {
        let (scope, outputs) = (&plan.scope, executed.outputs);
        let collecting =
            (self.checks).collect_artifacts(outputs, scope, &plan.contract, &code.limits);
        Ending::Executed(Box::new(Execution {
            collected: collecting.await,
            outcome: executed.outcome,
            packages: executed.packages,
            inputs,
        }))
    }
}
