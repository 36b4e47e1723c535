//! Where S3 is and who we are there, from the environment.

use std::time::Duration;

use object_store::ClientOptions;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::signer::Url;

/// Without keys, `object_store` would ask the cloud's metadata address. This variable allows that.
const USE_ROLE: &str = "MRS_S3_INSTANCE_ROLE";
const ROLE_VARIABLES: [(&str, Key); 6] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", Key::WebIdentityTokenFile),
    ("AWS_ROLE_ARN", Key::RoleArn),
    ("AWS_ROLE_SESSION_NAME", Key::RoleSessionName),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", Key::ContainerCredentialsRelativeUri),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", Key::ContainerCredentialsFullUri),
    ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Key::ContainerAuthorizationTokenFile),
];
/// How long the server may stay silent. Sending a part counts as silence.
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// Why S3 cannot be used at all.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(
        "there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (on a cluster, for the \
         JobTracker and every tracker), or set {USE_ROLE}=true to use the machine's role"
    )]
    NoCredentials,
    #[error("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set; set both")]
    HalfAKey,
    #[error("{0} holds a space, a line end or a character that is not ASCII; set it again")]
    StrayCharacter(&'static str),
    #[error("the S3 endpoint {0:?} is not an http:// or https:// address; check AWS_ENDPOINT_URL")]
    BadEndpoint(String),
    #[error("{0:?} is not a bucket's name; write s3://BUCKET/PATH")]
    BadBucket(String),
    #[error("cannot set up the S3 client: {0}")]
    Client(#[from] object_store::Error),
}

pub(super) struct Settings {
    pub builder: AmazonS3Builder,
    pub client: ClientOptions,
    pub region: String,
    pub bucket_url: String,
}

impl Settings {
    /// `variable` looks a name up in the environment. Makes no request.
    pub fn read(bucket: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, SettingsError> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let first_of =
            |names: &[&'static str]| match names.iter().find_map(|&name| Some((name, variable(name)?))) {
                Some((name, value)) if !value.bytes().all(|byte| byte.is_ascii_graphic()) => {
                    Err(SettingsError::StrayCharacter(name))
                }
                found => Ok(found.map(|(_, value)| value)),
            };
        if !bucket.starts_with(|c: char| c.is_ascii_alphanumeric())
            || !bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        {
            return Err(SettingsError::BadBucket(bucket.into()));
        }
        let mut builder = AmazonS3Builder::new();
        builder = match (first_of(&["AWS_ACCESS_KEY_ID"])?, first_of(&["AWS_SECRET_ACCESS_KEY"])?) {
            (Some(id), Some(secret)) => first_of(&["AWS_SESSION_TOKEN"])?.into_iter().fold(
                builder.with_access_key_id(id).with_secret_access_key(secret),
                AmazonS3Builder::with_token,
            ),
            (None, None) if variable(USE_ROLE).is_some_and(|value| value == "true") => ROLE_VARIABLES
                .into_iter()
                .filter_map(|(name, key)| Some((key, variable(name)?)))
                .fold(builder, |builder, (key, value)| builder.with_config(key, value)),
            (None, None) => return Err(SettingsError::NoCredentials),
            _ => return Err(SettingsError::HalfAKey),
        };
        let region = first_of(&["AWS_REGION", "AWS_DEFAULT_REGION"])?.unwrap_or_else(|| "us-east-1".into());
        let endpoint = first_of(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"])?
            .unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        let url = Url::parse(&endpoint)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(SettingsError::BadEndpoint(endpoint))?;
        let endpoint = url.as_str().trim_end_matches('/');
        // The default limit covers a whole body, which a task may take hours to read.
        let client = ClientOptions::new()
            .with_allow_http(url.scheme() == "http")
            .with_timeout_disabled()
            .with_read_timeout(READ_TIMEOUT);
        let builder = builder
            .with_bucket_name(bucket)
            .with_region(&region)
            .with_endpoint(endpoint)
            .with_client_options(client.clone());
        Ok(Self { builder, client, region, bucket_url: format!("{endpoint}/{bucket}") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "secret")];

    fn read(bucket: &str, variables: &[(&str, &str)]) -> Result<Settings, SettingsError> {
        Settings::read(bucket, |name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn without_keys_no_client_is_made_unless_the_role_is_asked_for() {
        for variable in
            [("AWS_ACCESS_KEY_ID", ""), (USE_ROLE, "false"), (USE_ROLE, ""), ("AWS_ROLE_ARN", "a")]
        {
            assert!(matches!(read("b", &[variable]), Err(SettingsError::NoCredentials)), "{variable:?}");
        }
        assert!(matches!(read("b", &KEYS[..1]), Err(SettingsError::HalfAKey)));
    }

    #[test]
    fn the_address_comes_from_the_endpoint_or_the_region() {
        let url =
            |bucket, variable| read(bucket, &[variable, KEYS[0], KEYS[1]]).map(|found| found.bucket_url);
        assert_eq!(url("b", ("AWS_REGION", "eu-west-1")).unwrap(), "https://s3.eu-west-1.amazonaws.com/b");
        assert_eq!(
            url("b", ("AWS_ENDPOINT_URL", "http://s3.example:90/")).unwrap(),
            "http://s3.example:90/b"
        );
        assert!(matches!(
            url("b", ("AWS_ENDPOINT_URL", "s3.example:90")),
            Err(SettingsError::BadEndpoint(_))
        ));
        assert!(matches!(url("b", ("AWS_SESSION_TOKEN", "a\r")), Err(SettingsError::StrayCharacter(_))));
        assert!(matches!(url("..", KEYS[0]), Err(SettingsError::BadBucket(_))));
    }
}
