//! The sandbox's settings.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use pitcrew_sandbox::{Cache, Containers, Egress, Engine, HostPattern, Limits, Mirrors, Settings, Upstream};
use secrecy::ExposeSecret;
use url::Url;

use super::{Env, MIB, env::FILES, path};

/// What podman and docker find their own settings and storage by.
const ENGINE_VARIABLES: [&str; 15] = [
    "PATH",
    "HOME",
    "USER",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "CONTAINERS_CONF",
    "CONTAINERS_CONF_OVERRIDE",
    "CONTAINERS_REGISTRIES_CONF",
    "CONTAINERS_STORAGE_CONF",
    "DOCKER_CONFIG",
    "DOCKER_CONTEXT",
    "DOCKER_HOST",
];

pub fn read(env: &Env, data_dir: &Path) -> Settings {
    let home = env.system("HOME").map(PathBuf::from);
    let extra_paths = env.read("PITCREW_SANDBOX_PATHS", |list| {
        let paths: Vec<_> =
            list.split(':').map(str::trim).filter(|it| !it.is_empty()).map(|it| path(env, it)).collect();
        match paths.iter().find(|path| !path.exists() || path.parent().is_none()) {
            Some(path) => {
                Err(format!("existing folders below /, separated by colons, which {} is not", path.display()))
            }
            None => Ok(paths),
        }
    });
    let mib = |name, least, default| env.number(name, least..=1 << 24).unwrap_or(default) * MIB;
    Settings {
        containers: containers(env),
        program: std::env::current_exe().unwrap_or_default(),
        path: env.system("PATH").unwrap_or_default().into(),
        rustup_home: env
            .system("RUSTUP_HOME")
            .map(PathBuf::from)
            .or(home.as_ref().map(|home| home.join(".rustup"))),
        home,
        extra_paths: extra_paths.unwrap_or_default(),
        hidden: FILES
            .iter()
            .map(PathBuf::from)
            .chain([data_dir.to_owned()])
            .chain(env.secret_files())
            .collect(),
        egress: egress(env),
        cache: Cache::new(
            data_dir.join("cache"),
            mib("PITCREW_CACHE_MIB", 0, 2048),
            mib("PITCREW_CACHE_TOTAL_MIB", 0, 10_240),
        ),
        limits: Limits {
            time: Duration::from_secs(
                env.number("PITCREW_COMMAND_TIMEOUT_SECONDS", 1..=86_400).unwrap_or(900),
            ),
            memory_bytes: mib("PITCREW_SANDBOX_MEMORY_MIB", 16, 4096),
            processes: env.number("PITCREW_SANDBOX_PROCESSES", 8..=1 << 20).unwrap_or(512),
            output_bytes: env.number("PITCREW_SANDBOX_OUTPUT_BYTES", 8 * MIB..=1 << 40).unwrap_or(1024 * MIB),
            disk_bytes: mib("PITCREW_SANDBOX_DISK_MIB", 16, 20_480),
        },
    }
}

pub fn toolchains(env: &Env, data_dir: &Path) -> Option<pitcrew_toolchains::Settings> {
    let mirror = env.hook_url("PITCREW_TOOLCHAIN_MIRROR");
    let settings = pitcrew_toolchains::Settings {
        store: data_dir.join("toolchains"),
        mirror: mirror.and_then(|url| url.expose_secret().parse().ok()),
        max_bytes: env.number("PITCREW_TOOLCHAIN_MIB", 256..=1 << 24).unwrap_or(20_480) * MIB,
    };
    env.switch("PITCREW_TOOLCHAINS").unwrap_or(true).then_some(settings)
}

fn containers(env: &Env) -> Option<Containers> {
    let engines = [("bubblewrap", None), ("podman", Some(Engine::Podman)), ("docker", Some(Engine::Docker))];
    let default_image = env.get("PITCREW_SANDBOX_IMAGE").map(String::from);
    let allowed_images =
        env.get("PITCREW_SANDBOX_IMAGES").map(|list| entries(list).map(String::from).collect());
    let variable = |name: &&str| Some((name.to_string(), env.system(name)?.to_owned()));
    Some(Containers {
        engine: env.choice("PITCREW_SANDBOX", &engines)?,
        environment: ENGINE_VARIABLES.iter().filter_map(variable).collect(),
        default_image,
        allowed_images,
    })
}

fn egress(env: &Env) -> Egress {
    let hosts = |name, may_be_any: bool| {
        let parse = |entry: &str| match entry.parse::<HostPattern>() {
            Ok(host) if host.is_any() && !may_be_any => Err("hosts by name or address, and not *".into()),
            parsed => {
                parsed.map_err(|each| format!("a list in which each is {each}, which {entry:.80} is not"))
            }
        };
        env.read(name, |list| entries(list).map(parse).collect::<Result<Vec<_>, String>>())
    };
    let either = |name: &str| env.system(name).or(env.system(&name.to_lowercase()));
    let proxy = |name| {
        let text = either(name)?;
        let url = Url::parse(&if text.contains("://") { text.into() } else { format!("http://{text}") });
        // The value may hold a password.
        url.map_err(|_| {
            env.complain(format!("{name} should be an address such as http://proxy.example.com:3128"))
        })
        .ok()
    };
    let mirror = |name| env.base_url(name).and_then(|url| url.parse().ok());
    let ca_file = env.read("PITCREW_SANDBOX_CA_FILE", |text| {
        Some(path(env, text)).filter(|file| file.is_file()).ok_or("a file of PEM certificates")
    });
    Egress {
        hosts: hosts("PITCREW_SANDBOX_HOSTS", true),
        private_hosts: hosts("PITCREW_SANDBOX_PRIVATE_HOSTS", false).unwrap_or_default(),
        upstream: Upstream {
            http: proxy("HTTP_PROXY"),
            https: proxy("HTTPS_PROXY"),
            no_proxy: either("NO_PROXY").unwrap_or_default().into(),
        },
        ca_file: ca_file.or(env.system("SSL_CERT_FILE").map(PathBuf::from).filter(|file| file.is_file())),
        mirrors: Mirrors {
            npm: mirror("PITCREW_NPM_MIRROR"),
            pip: mirror("PITCREW_PIP_MIRROR"),
            cargo: mirror("PITCREW_CARGO_MIRROR"),
            go: mirror("PITCREW_GO_MIRROR"),
        },
    }
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', '\n']).filter(|entry| !entry.is_empty())
}
