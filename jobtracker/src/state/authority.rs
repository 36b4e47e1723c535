//! The certificates that the JobTracker makes for its cluster at its first start.

use mrs_proto::transport::{self, JOBTRACKER_NAME, TASKTRACKER_NAME};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Certificates {
    pub authority: transport::KeyPair,
    pub jobtracker: transport::KeyPair,
    /// Shared by all trackers. It has its own name, so no tracker can pose as the JobTracker.
    pub trackers: transport::KeyPair,
}

impl Certificates {
    pub fn generate() -> Result<Self, rcgen::Error> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.distinguished_name.push(DnType::CommonName, "mrs cluster authority");
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let issue = |name: &str| {
            let key = KeyPair::generate()?;
            let mut params = CertificateParams::new([name.to_owned()])?;
            params.distinguished_name.push(DnType::CommonName, name);
            let certificate = params.signed_by(&key, &authority)?.pem();
            Ok::<_, rcgen::Error>(transport::KeyPair { certificate, key: key.serialize_pem() })
        };
        Ok(Self {
            jobtracker: issue(JOBTRACKER_NAME)?,
            trackers: issue(TASKTRACKER_NAME)?,
            authority: transport::KeyPair {
                certificate: authority.pem(),
                key: authority.key().serialize_pem(),
            },
        })
    }
}
