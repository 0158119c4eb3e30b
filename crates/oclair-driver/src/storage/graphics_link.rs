//! What ties an allocation to an object of OpenGL or Direct3D, and whose turn it is to use it.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use oclair_api::GlObject;
use oclair_report::{Finding, Kind, Severity};

use crate::{direct3d, opengl};

pub(crate) enum GraphicsObject {
    Gl(GlObject, opengl::Layout),
    Direct3d(direct3d::Subresource),
}

pub(crate) struct GraphicsLink {
    pub object: GraphicsObject,
    /// This follows the order of the client's calls.
    is_acquired: AtomicBool,
    /// The checksum of the object's bytes at the last acquire.
    checksum: AtomicU32,
}

impl GraphicsLink {
    pub fn new(object: GraphicsObject) -> Self {
        Self { object, is_acquired: false.into(), checksum: 0.into() }
    }

    pub fn gl(&self) -> Option<(GlObject, &opengl::Layout)> {
        let GraphicsObject::Gl(object, layout) = &self.object else { return None };
        Some((*object, layout))
    }

    pub fn direct3d(&self) -> Option<&direct3d::Subresource> {
        let GraphicsObject::Direct3d(subresource) = &self.object else { return None };
        Some(subresource)
    }

    pub fn is_acquired(&self) -> bool {
        self.is_acquired.load(Ordering::Relaxed)
    }

    /// Notes an acquire or a release, and tells whether it changes anything.
    pub fn hand_over(&self, is_acquire: bool) -> bool {
        self.is_acquired.swap(is_acquire, Ordering::Relaxed) != is_acquire
    }

    /// Notes the object's bytes at an acquire.
    pub fn remember(&self, bytes: &[u8]) {
        self.checksum.store(crc32fast::hash(bytes), Ordering::Relaxed);
    }

    /// What is wrong with the object having these bytes at a release.
    pub fn check_unchanged(&self, bytes: &[u8]) -> Option<Finding> {
        let [api, _, release] = self.names();
        (crc32fast::hash(bytes) != self.checksum.load(Ordering::Relaxed)).then(|| {
            let help = format!("let {api} write to it only after `{release}` has ended");
            self.finding(&format!("{api} changed an object while OpenCL had acquired it"), &help)
        })
    }

    /// What is wrong with a command using it now.
    pub fn check_use(&self) -> Option<Finding> {
        let [api, acquire, release] = self.names();
        (!self.is_acquired()).then(|| {
            let help = format!("put the command between `{acquire}` and `{release}`");
            self.finding(&format!("a command uses an object of {api} that is not acquired"), &help)
        })
    }

    /// What is wrong with dropping it or acquiring it now. Some drivers let the other API see the writes all the same.
    pub fn check_released(&self) -> Option<Finding> {
        let [api, _, release] = self.names();
        self.is_acquired().then(|| Finding {
            severity: Severity::Warning,
            ..self.finding(
                &format!("an object of {api} was acquired and not released"),
                &format!("{api} sees what OpenCL wrote only after `{release}`"),
            )
        })
    }

    pub fn finding(&self, message: &str, help: &str) -> Finding {
        let object = match &self.object {
            GraphicsObject::Gl(GlObject::Buffer(name), _) => format!("OpenGL's buffer {name}"),
            GraphicsObject::Gl(GlObject::Renderbuffer(name), _) => format!("OpenGL's renderbuffer {name}"),
            GraphicsObject::Gl(GlObject::Texture { name, .. }, _) => format!("OpenGL's texture {name}"),
            GraphicsObject::Direct3d(subresource) => {
                let (resource, index) = subresource.name();
                format!("subresource {index} of the resource at {resource:p}")
            }
        };
        let mut finding = Finding::new(Kind::ApiMisuse, message);
        finding.notes.push(format!("it is {object}"));
        finding.help = Some(help.into());
        finding
    }

    /// Those of the API, and of the functions that acquire and release.
    fn names(&self) -> [&'static str; 3] {
        match self.object {
            GraphicsObject::Gl(..) => ["OpenGL", "clEnqueueAcquireGLObjects", "clEnqueueReleaseGLObjects"],
            GraphicsObject::Direct3d(_) => {
                ["Direct3D", "clEnqueueAcquireD3D11ObjectsKHR", "clEnqueueReleaseD3D11ObjectsKHR"]
            }
        }
    }
}
