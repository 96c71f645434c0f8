//! The carriers that the depot hands parcels to.

const CARRIERS: &str = include_str!("../contracts/carriers.csv");

pub struct Carrier {
    pub name: &'static str,
    pub key: Option<String>,
}

/// Every carrier under contract. One that cannot be booked is an error, or its parcels would pile up.
pub fn connect() -> Result<Vec<Carrier>, String> {
    let mut carriers = Vec::new();
    for row in CARRIERS.lines().filter(|row| !row.starts_with('#')) {
        let Some((name, variable)) = row.split_once(',') else {
            return Err(format!("contracts/carriers.csv has a bad row: {row}"));
        };
        let key = match (variable, std::env::var(variable)) {
            ("-", _) => None,
            (_, Ok(key)) => Some(key),
            (_, Err(_)) => return Err(format!("{name} needs the secret {variable}")),
        };
        carriers.push(Carrier { name, key });
    }
    Ok(carriers)
}
