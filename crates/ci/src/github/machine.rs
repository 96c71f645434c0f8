//! Reads what a job runs on: its runner, its container and its services.

use super::expression::{Scope, Value};
use crate::{Problem, Service, ToolRequest, image, yaml::Node};

#[derive(Debug, Default)]
pub(super) struct Machine {
    /// The toolchains that stand in for the container's image.
    pub tools: Vec<ToolRequest>,
    pub services: Vec<Service>,
    pub gaps: Vec<String>,
    pub has_unknown_image: bool,
    /// The `job` context.
    pub context: Value,
}

pub(super) fn read(job: &Node, scope: &Scope) -> Result<Machine, Problem> {
    let runs_on = job.get("runs-on").ok_or_else(|| job.problem("it has no `runs-on`"))?;
    if let Some(system) = scope.value(runs_on)?.leaves().iter().find_map(|label| foreign_system(label)) {
        return Err(runs_on.problem(format!("it runs on {system}")));
    }
    let mut machine = Machine::default();
    let container = image_of(&scope.value_of(job, "container")?);
    if !container.is_empty() {
        machine.tools = image::tools(&container);
        if machine.tools.is_empty() {
            machine.has_unknown_image = true;
            machine.gaps.push(format!("it ran in the image {container}, which is not used here"));
        }
    }
    let mut contexts = Vec::new();
    for (name, definition) in scope.value_of(job, "services")?.entries() {
        let image = image_of(definition);
        match image::service(&image) {
            Some((kind, version)) => {
                let own_port = image::default_port(kind);
                // Inside a container, steps reach a service by its name and not through the host.
                let port =
                    published_port(definition, own_port).filter(|_| container.is_empty()).unwrap_or(own_port);
                let variables = definition.get("env").map(Value::entries).unwrap_or_default();
                let variables =
                    variables.iter().map(|(name, value)| (name.clone(), value.string())).collect();
                machine.services.push(Service {
                    kind,
                    version,
                    host_names: vec![name.clone()],
                    port,
                    variables,
                });
                let ports = Value::map([(own_port.to_string(), port.to_string().into())]);
                contexts.push((name.clone(), Value::map([("ports", ports)])));
            }
            // GitHub starts no service whose image is empty.
            None if image.is_empty() => {}
            None => machine.gaps.push(format!("its service {name} ({image}) cannot be started here")),
        }
    }
    machine.context = Value::map([("status", "success".into()), ("services", Value::map(contexts))]);
    Ok(machine)
}

/// The system that a runner's label names, if it is not the worker's.
fn foreign_system(label: &str) -> Option<&'static str> {
    label.to_ascii_lowercase().split(|c: char| !c.is_ascii_alphanumeric()).find_map(|word| match word {
        "windows" | "win" | "win32" | "win64" => Some("Windows"),
        "macos" | "mac" | "osx" | "darwin" => Some("macOS"),
        "arm" | "arm64" | "aarch64" if std::env::consts::ARCH != "aarch64" => Some("an ARM processor"),
        "s390x" | "ppc64le" | "riscv" | "riscv64" | "armv7" => Some("another kind of processor"),
        _ => None,
    })
}

fn image_of(container: &Value) -> String {
    if container.is_scalar() { container.string() } else { container.string_of("image") }
}

/// The host's port in a mapping such as `5433:5432/tcp`.
fn published_port(service: &Value, own_port: u16) -> Option<u16> {
    service.get("ports")?.leaves().iter().find_map(|mapping| {
        let mut ports = mapping.trim_end_matches("/tcp").rsplit(':').map(|port| port.parse().ok());
        ports.next()?.filter(|port| *port == own_port).and(ports.next()?)
    })
}
