//! The client as a Windows service.

use std::fs::File;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use miette::{IntoDiagnostic, WrapErr};
use tokio::sync::Notify;
use tokio::sync::futures::Notified;
use windows_service::service::{
    ServiceControl, ServiceControlAccept, ServiceExitCode, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{ServiceControlHandlerResult, register};
use windows_service::service_dispatcher;

use crate::commands::enroll::SERVICE;
use crate::output::{Outcome, note};

type Serve = Box<dyn FnOnce(Notified<'static>) -> miette::Result<Outcome> + Send>;

/// The service manager calls a plain function, on a thread of its own.
static SERVE: Mutex<Option<Serve>> = Mutex::new(None);
static STOP: Notify = Notify::const_new();

/// `serve` gets a future that ends when the service is told to stop.
pub fn run(
    log: &Path,
    serve: impl FnOnce(Notified<'static>) -> miette::Result<Outcome> + Send + 'static,
) -> miette::Result<Outcome> {
    let file = File::options().create(true).append(true).open(log);
    let file = (file.into_diagnostic()).wrap_err_with(|| format!("cannot open {}", log.display()));
    crate::outlet::redirect(file?);
    if let Ok(mut slot) = SERVE.lock() {
        *slot = Some(Box::new(serve));
    }
    (service_dispatcher::start(SERVICE, service_main).into_diagnostic())
        .wrap_err("only the service manager can start zkmbc with --windows-service")?;
    Ok(Outcome::Success)
}

extern "system" fn service_main(_: u32, _: *mut *mut u16) {
    if let Err(error) = serve_and_report() {
        note!("error: cannot report to the service manager: {error}");
    }
}

fn serve_and_report() -> windows_service::Result<()> {
    let manager = register(SERVICE, |control| match control {
        ServiceControl::Stop | ServiceControl::Shutdown => {
            STOP.notify_one();
            ServiceControlHandlerResult::NoError
        }
        ServiceControl::Interrogate => ServiceControlHandlerResult::NoError,
        _ => ServiceControlHandlerResult::NotImplemented,
    })?;
    let running = ServiceStatus {
        service_type: ServiceType::OWN_PROCESS,
        current_state: ServiceState::Running,
        controls_accepted: ServiceControlAccept::STOP | ServiceControlAccept::SHUTDOWN,
        exit_code: ServiceExitCode::NO_ERROR,
        checkpoint: 0,
        wait_hint: Duration::ZERO,
        process_id: None,
    };
    manager.set_service_status(running.clone())?;
    let serve = SERVE.lock().ok().and_then(|mut it| it.take());
    let exit_code = match serve.map(|serve| serve(STOP.notified())) {
        Some(Err(report)) => {
            note!("{report:?}");
            ServiceExitCode::ServiceSpecific(2)
        }
        _ => ServiceExitCode::NO_ERROR,
    };
    // Once it is reported as stopped, the process may be ended at any moment.
    crate::outlet::drain();
    manager.set_service_status(ServiceStatus {
        current_state: ServiceState::Stopped,
        controls_accepted: ServiceControlAccept::empty(),
        exit_code,
        ..running
    })
}
