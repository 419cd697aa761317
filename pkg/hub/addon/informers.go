package addon

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// withoutTombstones hands event handlers the last known object of a deletion that the watch missed.
// The framework's event filters panic on a tombstone, which would end the manager.
type withoutTombstones struct{ cache.SharedIndexInformer }

func (i withoutTombstones) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    handler.OnAdd,
		UpdateFunc: handler.OnUpdate,
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			if object != nil {
				handler.OnDelete(object)
			}
		},
	})
}

// withCopies makes listers return copies. The framework marks the cached certificate request as
// approved before it writes, so it would never retry an approval that failed.
type withCopies struct{ cache.SharedIndexInformer }

func (i withCopies) GetIndexer() cache.Indexer {
	return copyingIndexer{i.SharedIndexInformer.GetIndexer()}
}

type copyingIndexer struct{ cache.Indexer }

func (i copyingIndexer) GetByKey(key string) (any, bool, error) {
	object, exists, err := i.Indexer.GetByKey(key)
	if exists {
		object = object.(runtime.Object).DeepCopyObject()
	}
	return object, exists, err
}
