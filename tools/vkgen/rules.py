"""What vk.xml cannot say: which calls are recorded, and when a pointer may be followed."""

import re

# Calls that the layer passes on unrecorded, or records in another form (a name, a write or a plain descriptor write).
NOT_RECORDED = re.compile(
    r"""vk(Get.*|Wait.*|.*WaitIdle|(Un)?[mM]apMemory2?|.*MappedMemoryRanges|Import.*|Acquire.*|Release.*|Trim.*
    |DestroyDevice|QueueBindSparse|ResetFences|MergePipelineCaches|.*PrivateData.*|.*SetObject(Name|Tag)EXT
    |SetDebugUtilsObject.*|SetHdrMetadataEXT|SetDeviceMemoryPriorityEXT|(Begin|End|Reset)CommandBuffer|ResetCommandPool
    |.*WithTemplate2?|Copy(Memory|Image)To(Memory|Image)|Bind(Buffer|Image)Memory2
    |.*DeferredOperation.*|(Build|Copy|Write).*AccelerationStructure.*|CmdBuildAccelerationStructuresIndirectKHR)$""",
    re.VERBOSE,
)

# Chained structures that are left out without remark: they hold results or process-local values that replay cannot use.
DROPPED_STRUCTURES = {
    "VkDebugUtilsObjectNameInfoEXT",
    "VkDevicePrivateDataCreateInfo",
    "VkImportMemoryFdInfoKHR",
    "VkImportMemoryHostPointerInfoEXT",
    "VkPipelineCreationFeedbackCreateInfo",
}

IGNORED_FIELDS = {
    "vkCreateDevice.pDevice",
    "VkAccelerationStructureBuildGeometryInfoKHR.ppGeometries",  # which the layer turns into pGeometries
    "VkDeviceCreateInfo.enabledLayerCount",
    "VkDeviceCreateInfo.ppEnabledLayerNames",
    "VkDeviceOrHostAddressConstKHR.hostAddress",
    "VkDeviceOrHostAddressKHR.hostAddress",
    "VkPipelineCacheCreateInfo.initialDataSize",
    "VkPipelineCacheCreateInfo.pInitialData",
    "VkPresentInfoKHR.pResults",
    "VkRayTracingShaderGroupCreateInfoKHR.pShaderGroupCaptureReplayHandle",
}

# Pointers that may hold garbage unless a function of this name in vulkan/codec/conditions.h says otherwise.
CONDITIONS = {
    "VkBufferCreateInfo.pQueueFamilyIndices": "is_shared",
    "VkImageCreateInfo.pQueueFamilyIndices": "is_shared",
    "VkSwapchainCreateInfoKHR.pQueueFamilyIndices": "is_shared",
    "VkDescriptorSetLayoutBinding.pImmutableSamplers": "takes_samplers",
    "VkFramebufferCreateInfo.pAttachments": "has_images",
    "VkWriteDescriptorSet.pImageInfo": "writes_images",
    "VkWriteDescriptorSet.pBufferInfo": "writes_buffers",
    "VkWriteDescriptorSet.pTexelBufferView": "writes_texel_buffers",
    "VkGraphicsPipelineCreateInfo.pStages": "has_stages",
    "VkGraphicsPipelineCreateInfo.pVertexInputState": "has_vertex_input_state",
    "VkGraphicsPipelineCreateInfo.pInputAssemblyState": "has_input_assembly_state",
    "VkGraphicsPipelineCreateInfo.pTessellationState": "has_tessellation_state",
    "VkGraphicsPipelineCreateInfo.pViewportState": "has_viewport_state",
    "VkGraphicsPipelineCreateInfo.pRasterizationState": "has_rasterization_state",
    "VkGraphicsPipelineCreateInfo.pMultisampleState": "has_multisample_state",
    "VkGraphicsPipelineCreateInfo.pDepthStencilState": "has_depth_stencil_state",
    "VkGraphicsPipelineCreateInfo.pColorBlendState": "has_color_blend_state",
    "VkPipelineViewportStateCreateInfo.pViewports": "has_viewports",
    "VkPipelineViewportStateCreateInfo.pScissors": "has_scissors",
    "VkPipelineMultisampleStateCreateInfo.pSampleMask": "has_sample_mask",
    "VkPipelineColorBlendStateCreateInfo.pAttachments": "has_blend_attachments",
    "VkPipelineRenderingCreateInfo.pColorAttachmentFormats": "has_color_formats",
}

# Pointers that vk.xml marks `noautovalidity`, but that are always either null or readable.
READABLE_OR_NULL = {
    "vkCmdBeginTransformFeedbackEXT.pCounterBuffers",
    "vkCmdBindTransformFeedbackBuffersEXT.pSizes",
    "vkCmdEndTransformFeedbackEXT.pCounterBuffers",
    "VkRenderingAttachmentLocationInfo.pColorAttachmentLocations",
    "VkRenderPassBeginInfo.pClearValues",
}

# Likewise, but never null unless their length is 0. The layer packs the strided multi-draw arrays before encoding.
READABLE = {
    "vkCmdClearColorImage.pColor",
    "vkCmdDrawMultiEXT.pVertexInfo",
    "vkCmdDrawMultiIndexedEXT.pIndexInfo",
    "vkFreeCommandBuffers.pCommandBuffers",
    "vkFreeDescriptorSets.pDescriptorSets",
}

# Arrays of arrays that are stored as one flat array, whose length a function in vulkan/codec/conditions.h gives.
FLATTENED = {"vkCmdBuildAccelerationStructuresKHR.ppBuildRangeInfos": "geometry_total"}

SCALAR_KINDS = {
    "VkBool32": "boolean",
    "float": "real",
    "char": "string",
    "void": "bytes",
    "int": "signed_int",
    "int32_t": "signed_int",
    "uint8_t": "unsigned_int",
    "uint16_t": "unsigned_int",
    "uint32_t": "unsigned_int",
    "uint64_t": "unsigned_int",
    "size_t": "unsigned_int",
    "VkDeviceSize": "unsigned_int",
    "VkDeviceAddress": "unsigned_int",
    "VkSampleMask": "unsigned_int",
}

# Arrays of words that are bulk data, which is stored and shown as bytes. The value is the length in bytes.
BULK_FIELDS = {"VkShaderModuleCreateInfo.pCode": "codeSize"}
