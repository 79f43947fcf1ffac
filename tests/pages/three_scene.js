// Lit shapes with a shadow map, a texture and four samples. &count=N adds that many small cubes.
import * as THREE from "three";

export async function run(canvas, { count = 0 }) {
  const renderer = new THREE.WebGPURenderer({ canvas, antialias: true });
  await renderer.init();
  renderer.setSize(320, 240);
  renderer.shadowMap.enabled = true;
  const scene = new THREE.Scene();
  scene.background = new THREE.Color(0x203050);
  const camera = new THREE.PerspectiveCamera(50, 320 / 240, 0.1, 50);
  camera.position.set(3, 3, 5);
  camera.lookAt(0, 0.5, 0);
  const sun = new THREE.DirectionalLight(0xffffff, 3);
  sun.position.set(-3, 6, 2);
  sun.castShadow = true;
  scene.add(sun, new THREE.AmbientLight(0xffffff, 0.4));

  const texels = Uint8Array.from({ length: 256 }, (_, at) => (((at >> 2) + (at >> 5)) % 2 ? 240 : 120));
  const map = Object.assign(new THREE.DataTexture(texels, 8, 8), { needsUpdate: true });
  const add = (geometry, material, x, y, z) => {
    const mesh = new THREE.Mesh(geometry, material);
    mesh.position.set(x, y, z);
    mesh.castShadow = mesh.receiveShadow = true;
    scene.add(mesh);
    return mesh;
  };
  const paint = (options) => new THREE.MeshStandardMaterial(options);
  add(new THREE.BoxGeometry(6, 0.1, 6), paint({ map }), 0, 0, 0);
  const knot = add(new THREE.TorusKnotGeometry(0.6, 0.2), paint({ color: 0xff5020, roughness: 0.4 }), 0, 1.2, 0);
  const [cube, green] = [new THREE.BoxGeometry(0.02, 0.02, 0.02), paint({ color: 0x30ff60 })];
  for (let index = 0; index < count; index++)
    add(cube, green, Math.sin(index) * 2, 0.2 + index / count, Math.cos(index) * 2);
  renderer.setAnimationLoop(() => {
    knot.rotation.y += 0.05;
    renderer.render(scene, camera);
  });
}
