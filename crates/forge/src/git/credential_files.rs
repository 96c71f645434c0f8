//! Which files of a person's folder hold credentials, going by their paths.

const FOLDERS: &str = ".aws .azure .gnupg .kube .secrets .ssh";
const NAMES: &str = "\
    .boto .dev.vars .dockercfg .dockerconfigjson .envrc .flaskenv .git-credentials .htpasswd .my.cnf .netrc \
    .npmrc .pg_service.conf .pgpass .pypirc .s3cfg .secrets .sentryclirc .terraformrc .vault-token .vault_pass \
    .yarnrc .yarnrc.yml _netrc auth.json auth.toml bunfig.toml credentials id_dsa id_ecdsa id_ed25519 id_rsa \
    kubeconfig local.properties local.settings.json nuget.config pip.conf pip.ini secrets";
const ENDINGS: &str = "\
    .docker/config.json .m2/settings.xml .gradle/gradle.properties .bundle/config .env .jks .kdbx .key .keystore \
    .p12 .p8 .pem .pfx .ppk .tfstate .tfstate.backup .tfvars .tfvars.json .tfrc.json";
/// The words that mark a file of settings as one for credentials.
const WORDS: &str = "credentials secret service-account service_account serviceaccount";
const SETTINGS_ENDINGS: &str = ".cfg .conf .ini .json .properties .toml .txt .yaml .yml";
/// The last parts of the names of files that show which settings there are, without their values.
const TEMPLATE_ENDINGS: &str = ".dist .example .sample .template";

/// Whether a path is one at which tools or people keep credentials.
pub(super) fn is_credential_file(path: &[u8]) -> bool {
    let path = String::from_utf8_lossy(path).to_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let any = |list: &str, fits: &dyn Fn(&str) -> bool| list.split(' ').any(fits);
    let ends_with_any = |list| any(list, &|ending| path.ends_with(ending));
    // A copy such as `.env.local`, `.npmrc.bak` or `.env~` is as secret as the file.
    let is_or_copies = |known: &str| {
        let is_copy = |rest: &str| known.starts_with('.') && rest.starts_with(['.', '-', '_', '~']);
        name.strip_prefix(known).is_some_and(|rest| rest.is_empty() || is_copy(rest))
    };
    !ends_with_any(TEMPLATE_ENDINGS)
        && (is_or_copies(".env")
            || any(NAMES, &is_or_copies)
            || ends_with_any(ENDINGS)
            || any(FOLDERS, &|known| folders.split('/').any(|folder| folder == known))
            || (ends_with_any(SETTINGS_ENDINGS) && any(WORDS, &|word| name.contains(word))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_known_at_any_depth_and_code_is_not_taken_for_them() {
        let secret = ".env api/.env a/b/.env.production prod.env .ENV .npmrc web/.npmrc.bak .pypirc x/.aws/config \
                      .cargo/credentials.toml tls/server.key infra/prod.auto.tfvars .streamlit/secrets.toml";
        let harmless =
            ".env.example env.py src/secrets.py credentials.go .environment.md src/key.rs config.json";
        for (paths, expected) in [(secret, true), (harmless, false)] {
            for path in paths.split(' ') {
                assert_eq!(is_credential_file(path.as_bytes()), expected, "{path}");
            }
        }
    }
}
