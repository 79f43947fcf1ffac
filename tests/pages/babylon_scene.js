// Lit shapes with a shadow map, a physically based material and four samples.
/* global BABYLON */

export async function run(canvas) {
  const script = Object.assign(document.createElement("script"), { src: "/node_modules/babylonjs/babylon.js" });
  await new Promise((loaded) => (document.head.appendChild(script).onload = loaded));
  const { Color3, MeshBuilder, Vector3 } = BABYLON;
  Object.assign(canvas.style, { width: "320px", height: "240px" });
  const engine = new BABYLON.WebGPUEngine(canvas, { antialias: true, enableAllFeatures: true });
  await engine.initAsync();
  const scene = new BABYLON.Scene(engine);
  new BABYLON.ArcRotateCamera("Camera", 1, 1.1, 7, new Vector3(0, 0.5, 0), scene);
  new BABYLON.HemisphericLight("Sky", Vector3.Up(), scene).intensity = 0.3;
  const sun = new BABYLON.DirectionalLight("Sun", new Vector3(1, -2, -1), scene);
  sun.position = new Vector3(-4, 8, 4);
  const shadows = new BABYLON.ShadowGenerator(512, sun);
  shadows.usePercentageCloserFiltering = true;

  MeshBuilder.CreateGround("Ground", { width: 6, height: 6 }, scene).receiveShadows = true;
  const box = MeshBuilder.CreateBox("Box", {}, scene);
  box.position.set(1.2, 0.5, 0);
  box.material = Object.assign(new BABYLON.StandardMaterial("Blue"), { diffuseColor: new Color3(0.2, 0.4, 1) });
  const ball = MeshBuilder.CreateSphere("Ball", { diameter: 1.5 }, scene);
  ball.position.set(-0.8, 1, 0);
  const gold = { albedoColor: new Color3(1, 0.6, 0.1), metallic: 0.3, roughness: 0.4 };
  ball.material = Object.assign(new BABYLON.PBRMaterial("Gold"), gold);
  for (const mesh of [box, ball]) shadows.addShadowCaster(mesh);
  await scene.whenReadyAsync();
  engine.runRenderLoop(() => {
    box.rotation.y += 0.05;
    scene.render();
  });
}
