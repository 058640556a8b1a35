//! The configuration of a running gateway, with the overrides that are saved in its data directory.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde_json::Value;

use super::keys::{Access, Description, Key, flatten};
use super::layers::{Layer, resolve};
use super::{Config, ConfigError, Sources};
use crate::tree::{self, Table};

const OVERRIDES_FILE: &str = "config.overrides.json";
const PATCH: &str = "the request";

pub struct Live {
    sources: Sources,
    data_dir: PathBuf,
    /// Held for the whole of a change, so that changes are saved in the order in which they apply.
    changing: Mutex<Changing>,
    current: RwLock<Arc<Config>>,
    listeners: Mutex<Vec<Listener>>,
}

type Listener = Box<dyn Fn(&Config) + Send>;

#[derive(Clone)]
struct Changing {
    overrides: Layer,
    /// A switch file of the deepseek-coordination plugin asks for normalize mode.
    switched: bool,
}

impl Live {
    pub fn open(sources: Sources, data_dir: &Path) -> Result<Self, ConfigError> {
        let path = data_dir.join(OVERRIDES_FILE);
        let mut overrides = Layer::default();
        if path.exists() {
            apply(&mut overrides, Layer::from_file(&path)?.to_table(), &path.display().to_string())?;
        }
        let changing = Changing { overrides, switched: is_switched(data_dir) };
        let current = RwLock::new(Arc::new(changing.resolve(&sources)?));
        Ok(Self {
            sources,
            data_dir: data_dir.to_owned(),
            changing: Mutex::new(changing),
            current,
            listeners: Mutex::default(),
        })
    }

    pub fn get(&self) -> Arc<Config> {
        Arc::clone(&self.current.read())
    }

    /// `listener` hears of each change before that change is acknowledged.
    pub fn on_change(&self, listener: impl Fn(&Config) + Send + 'static) {
        self.listeners.lock().push(Box::new(listener));
    }

    /// Every key that has a value now.
    pub fn describe(&self) -> Vec<Description> {
        let overrides = self.changing.lock().overrides.clone();
        let keys = self.get().to_table().into_iter().filter_map(|(name, _)| Key::find(&name).ok());
        keys.map(|key| key.describe(overrides.has(&key.name) || self.sources.has(&key.name))).collect()
    }

    /// Applies all of `patch` or none of it, and returns the read-only keys that it left out.
    /// `check` adds the rules that depend on more than the configuration.
    pub fn patch(
        &self,
        patch: Table,
        check: impl FnOnce(&Config) -> Result<(), ConfigError>,
    ) -> Result<Vec<String>, ConfigError> {
        let mut changing = self.changing.lock();
        let mut next = changing.clone();
        let ignored = apply(&mut next.overrides, patch, PATCH)?;
        let config = next.resolve(&self.sources)?;
        check(&config)?;
        self.save(&next.overrides).map_err(ConfigError::Save)?;
        *changing = next;
        self.publish(config);
        Ok(ignored)
    }

    /// Follows the switch files, which can come and go while the gateway runs.
    pub fn poll_switches(&self) {
        let switched = is_switched(&self.data_dir);
        let mut changing = self.changing.lock();
        if std::mem::replace(&mut changing.switched, switched) != switched
            && let Ok(config) = changing.resolve(&self.sources)
        {
            self.publish(config);
        }
    }

    fn publish(&self, config: Config) {
        self.listeners.lock().iter().for_each(|listener| listener(&config));
        *self.current.write() = Arc::new(config);
    }

    fn save(&self, overrides: &Layer) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.data_dir)?;
        writeln!(file, "{:#}", Value::Object(overrides.to_table()))?;
        file.as_file().sync_all()?;
        file.persist(self.data_dir.join(OVERRIDES_FILE))?;
        Ok(())
    }
}

impl Changing {
    fn resolve(&self, sources: &Sources) -> Result<Config, ConfigError> {
        let mut switch = Layer::default();
        if self.switched || sources.rewrite_variable {
            switch.set_text("mode", "normalize", "a switch of the deepseek-coordination plugin")?;
        }
        resolve(&[&sources.file, &switch, &sources.variables, &sources.flags, &self.overrides])
    }
}

fn apply(overrides: &mut Layer, patch: Table, source: &str) -> Result<Vec<String>, ConfigError> {
    let mut ignored = Vec::new();
    for (name, value) in flatten(patch) {
        let key = Key::find(&name).map_err(ConfigError::at(&name, source))?;
        match key.access() {
            Access::Live => overrides.set(&key, value, source)?,
            Access::ReadOnly => ignored.push(key.name),
            Access::Deployment => {
                let problem = "it can be set only in the configuration file, by a variable or by a flag";
                return Err(ConfigError::at(&name, source)(problem.into()));
            }
        }
    }
    Ok(ignored)
}

fn is_switched(data_dir: &Path) -> bool {
    let says_normalize = |text: String| text.trim().eq_ignore_ascii_case("normalize");
    data_dir.join("proxy.rewrite").exists()
        || tree::read_text(&data_dir.join("proxy.mode")).is_ok_and(says_normalize)
}
