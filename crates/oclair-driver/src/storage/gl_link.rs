//! What ties an allocation to an OpenGL object, and whose turn it is to use it.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use oclair_api::GlObject;
use oclair_report::{Finding, Kind, Severity};

use crate::opengl::Layout;

pub(crate) struct GlLink {
    pub object: GlObject,
    pub layout: Layout,
    /// This follows the order of the client's calls.
    is_acquired: AtomicBool,
    /// The checksum of OpenGL's bytes at the last acquire.
    pub checksum: AtomicU32,
}

impl GlLink {
    pub fn new(object: GlObject, layout: Layout) -> Self {
        Self { object, layout, is_acquired: false.into(), checksum: 0.into() }
    }

    /// Notes an acquire or a release, and tells whether it changes anything.
    pub fn hand_over(&self, is_acquire: bool) -> bool {
        self.is_acquired.swap(is_acquire, Ordering::Relaxed) != is_acquire
    }

    /// What is wrong with a command using it now.
    pub fn check_use(&self) -> Option<Finding> {
        (!self.is_acquired.load(Ordering::Relaxed)).then(|| {
            let help = "put the command between `clEnqueueAcquireGLObjects` and `clEnqueueReleaseGLObjects`";
            self.finding("a command uses an OpenGL object that is not acquired", help)
        })
    }

    /// What is wrong with dropping it or acquiring it now. Some drivers let OpenGL see the writes all the same.
    pub fn check_released(&self) -> Option<Finding> {
        self.is_acquired.load(Ordering::Relaxed).then(|| Finding {
            severity: Severity::Warning,
            ..self.finding(
                "an OpenGL object was acquired and not released",
                "OpenGL sees what OpenCL wrote only after `clEnqueueReleaseGLObjects`",
            )
        })
    }

    pub fn finding(&self, message: &str, help: &str) -> Finding {
        let object = match self.object {
            GlObject::Buffer(name) => format!("buffer {name}"),
            GlObject::Renderbuffer(name) => format!("renderbuffer {name}"),
            GlObject::Texture { name, .. } => format!("texture {name}"),
        };
        let mut finding = Finding::new(Kind::ApiMisuse, message);
        finding.notes.push(format!("it is OpenGL's {object}"));
        finding.help = Some(help.into());
        finding
    }
}
